#include "sandbox/id_namespace.hpp"

#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include <sstream>
#include <system_error>

#include "base/file_lock.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "base/subordinate_ids.hpp"
#include "base/time.hpp"
#include "base/user.hpp"

namespace bulkhead::os {
namespace {

using std::to_string;

constexpr const char* socket_name = "anchor";
constexpr milliseconds anchor_patience{10'000};

struct id_span {
  std::uint32_t first = 0;
  std::uint32_t count = 0;
};

/// The first that /etc/subuid or /etc/subgid gives our account.
id_span granted_in(const std::string& file) {
  std::istringstream lines{read_if_exists(file).value_or("")};
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields{line};
    std::string owner;
    id_span found;
    char colon = 0;
    if (std::getline(fields, owner, ':') >> found.first >> colon >> found.count &&
        found.count > 0 && (owner == user_name() || owner == to_string(::geteuid())))
      return found;
  }
  throw std::runtime_error{file + " gives " + user_name() +
                           " no ids. `usermod --add-subuids` and `--add-subgids` do that"};
}

/// Those beside our own, in /proc/self/uid_map or gid_map.
id_span mapped_in(const char* file, std::uint32_t own) {
  std::istringstream lines{read_proc(::getpid(), file)};
  id_span found;
  for (std::uint32_t outside = 0; lines >> found.first >> outside >> found.count;) {
    if (found.first != own) return found;
  }
  return {};
}

/// Runs the program until it closes its output, which is empty unless it has failed.
void start(const std::vector<std::string>& argv, int input) {
  auto report = make_pipe();
  run_as_orphan([&] {
    try {
      spawn({.program = argv.front(),
             .argv = argv,
             .descriptors = {input, report.write.get(), report.write.get()},
             .leads = spawn_request::new_session});
    } catch (const std::system_error& error) {
      write_all(report.write.get(), error.what());
    }
  });
  report.write = {};
  if (const auto trouble = read_to_end(report.read.get()); !trouble.empty())
    throw std::runtime_error{trouble.substr(0, trouble.find('\n'))};
}

void map_ids(const char* helper, pid_t anchor, std::uint32_t own, id_span more) {
  start({helper, to_string(anchor), to_string(own), to_string(own), "1", to_string(more.first),
         to_string(more.first), to_string(more.count)},
        open_file("/dev/null", O_RDONLY).get());
}

/// The anchor stays for as long as the connection does. 0 if there is none.
pid_t greet_anchor(const descriptor& connection, const std::string& folder) {
  if (connect_in(connection, folder, socket_name) != 0) return 0;
  if (!is_readable(connection.get(), anchor_patience))
    throw std::runtime_error{"the process bulkhead-anchor does not answer"};
  char welcome = 0;
  ucred anchor{};
  socklen_t size = sizeof anchor;
  if (::read(connection.get(), &welcome, 1) != 1) return 0;
  checked(::getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &anchor, &size), "SO_PEERCRED");
  return anchor.pid;
}

pid_t make_namespace(const descriptor& connection, const std::string& folder,
                     const std::string& keeper_program) {
  const auto users = granted_in("/etc/subuid");
  const auto groups = granted_in("/etc/subgid");
  forget_id_namespace(folder);
  {
    const auto socket = make_local_socket();
    checked(bind_in(socket, folder, socket_name), joined(folder, socket_name));
    start({keeper_program, anchor_argument}, socket.get());
  }
  const pid_t anchor = greet_anchor(connection, folder);
  if (anchor == 0) throw std::runtime_error{"the process bulkhead-anchor was killed"};
  try {
    map_ids("newgidmap", anchor, ::getegid(), groups);
    map_ids("newuidmap", anchor, ::geteuid(), users);
  } catch (const std::runtime_error& error) {
    forget_id_namespace(folder);
    throw std::runtime_error{std::string{error.what()} + ". The package uidmap has that program"};
  }
  return anchor;
}

}  // namespace

bool had_id_namespace(const std::string& folder) {
  return ::access(joined(folder, socket_name).c_str(), F_OK) == 0;
}

void forget_id_namespace(const std::string& folder) {
  ::unlink(joined(folder, socket_name).c_str());
}

id_range enter_id_namespace(const std::string& folder, const std::string& keeper_program) {
  if (!has_power_over_ids()) {
    make_private_folders(folder);
    const auto turn = lock_folder(folder);
    auto connection = make_local_socket();
    pid_t anchor = greet_anchor(connection, folder);
    // One with no ids was left by a start that failed halfway.
    if (anchor == 0 || read_proc(anchor, "uid_map").empty())
      anchor = make_namespace(connection = make_local_socket(), folder, keeper_program);
    checked(::setns(open_file("/proc/" + to_string(anchor) + "/ns/user", O_RDONLY).get(),
                    CLONE_NEWUSER),
            "setns");
    take_power_over_ids();
    connection.release();  // It stays open for as long as we run.
  }
  const auto users = mapped_in("uid_map", ::geteuid());
  const auto groups = mapped_in("gid_map", ::getegid());
  return {{users.first, groups.first}, std::min(users.count, groups.count)};
}

}  // namespace bulkhead::os

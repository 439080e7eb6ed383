#include "os/sandbox/network.hpp"

#include <sched.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "os/sandbox/bubblewrap.hpp"
#include "os/sandbox/view.hpp"

namespace bulkhead::os {
namespace {

struct namespaces {
  descriptor user;  // It owns the other, so it is the way in.
  descriptor net;
};

namespaces namespaces_of(pid_t pid) {
  const auto folder = "/proc/" + std::to_string(pid) + "/ns/";
  return {open_file(folder + "user", O_RDONLY), open_file(folder + "net", O_RDONLY)};
}

/// A member's byte is at its pid. With no pid given, any member will do.
std::optional<pid_t> member_in(const descriptor& roll, pid_t pid = 0) {
  struct flock wanted {
    .l_type = F_WRLCK, .l_start = pid, .l_len = pid == 0 ? 0 : 1
  };
  checked(::fcntl(roll.get(), F_GETLK, &wanted), "lock");
  return wanted.l_type == F_UNLCK ? std::nullopt : std::optional{wanted.l_pid};
}

std::optional<namespaces> find_existing(const descriptor& roll) {
  constexpr int max_attempts = 1000;
  for (int attempt = 1; const auto member = member_in(roll); ++attempt) {
    // Opened first and checked second, so the pid cannot change hands in between.
    try {
      auto found = namespaces_of(*member);
      if (member_in(roll, *member) == member) return found;
    } catch (const std::system_error&) {
      if (attempt >= max_attempts) throw;
      ::usleep(1000);  // One that is dying cannot be looked into, and has yet to lose its lock.
    }
  }
  return std::nullopt;
}

/// Bubblewrap makes them, so that it alone needs AppArmor's leave to make a user namespace.
namespaces make_new(const confinement& cell) {
  auto options = system_mount_options();
  options.insert(options.end(), {"--bind", "/proc", "/proc", "--unshare-user", "--unshare-net"});
  bubblewrap maker{cell, options};
  std::optional<namespaces> made;
  if (const auto ready = maker.channel.receive()) {
    made = namespaces_of(static_cast<pid_t>(ready->number("pid")));
  }
  maker.channel = {};
  ::waitpid(maker.pid, nullptr, 0);
  if (!made) throw std::runtime_error{maker.explain_failure()};
  return std::move(*made);
}

/// It serves all members, so it must not be in the tree of this one.
void spawn_as_orphan(const spawn_request& request) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
  const pid_t parent = ::fork();
  if (parent == 0) {
    try {
      spawn(request);
    } catch (const std::system_error& error) {
      write_all(request.descriptors.at(STDERR_FILENO), error.what());
    }
    ::_exit(0);
  }
  ::waitpid(checked(parent, "fork"), nullptr, 0);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void start_uplink(const confinement& cell, const namespaces& inside, const descriptor& lifeline) {
  auto request = helper(cell, "slirp4netns", "slirp4netns");
  const std::string no_network = "sandbox.network is on, and nothing runs without it: ";
  if (::access("/dev/net/tun", R_OK | W_OK) != 0) {
    throw std::runtime_error{no_network + "slirp4netns needs /dev/net/tun (" +
                             std::strerror(errno) +
                             "). As root: modprobe tun && chmod 666 /dev/net/tun"};
  }
  auto ready = make_pipe();
  const auto complaints = memory_file();
  request.argv.insert(request.argv.end(),
                      {"--configure", "--mtu=65520", "--disable-host-loopback", "--enable-seccomp",
                       "--exit-fd=3", "--ready-fd=4", "--netns-type=path",
                       "--userns-path=/proc/self/fd/5", "/proc/self/fd/6", "tap0"});
  request.descriptors = {STDIN_FILENO,      STDOUT_FILENO,     complaints.get(), lifeline.get(),
                         ready.write.get(), inside.user.get(), inside.net.get()};
  request.leads = spawn_request::new_session;
  spawn_as_orphan(request);
  ready.write = {};
  if (char sign = 0; ::read(ready.read.get(), &sign, 1) != 1) {
    throw std::runtime_error{no_network + "slirp4netns failed (" + complaint_in(complaints) + ")."};
  }
}

/// Returns the lifeline. Starts slirp4netns if none reads it: at first, or after one was killed.
descriptor hold_uplink(const confinement& cell, const namespaces& inside, bool is_new) {
  const auto fifo = cell.folder + "/uplink";
  if (is_new) ::unlink(fifo.c_str());  // The last network's slirp4netns may still be reading it.
  if (::mkfifo(fifo.c_str(), 0600) != 0 && errno != EEXIST) throw_errno(fifo);
  descriptor lifeline{::open(fifo.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)};
  if (lifeline) return lifeline;
  const auto far_end = open_file(fifo, O_RDONLY | O_NONBLOCK);
  lifeline = open_file(fifo, O_WRONLY | O_NONBLOCK);
  start_uplink(cell, inside, far_end);
  return lifeline;
}

}  // namespace

shared_network::shared_network(const confinement& cell) {
  make_private_folders(cell.folder);
  const auto turn = open_file(cell.folder, O_RDONLY);
  checked(::flock(turn.get(), LOCK_EX), cell.folder);
  // Servers on one workspace may differ in their settings, and must not lend each other a way out.
  roll_ = open_file(cell.folder + (cell.has_network ? "/network" : "/loopback"), O_RDWR | O_CREAT);
  auto inside = find_existing(roll_);
  const bool is_new = !inside;
  if (is_new) inside = make_new(cell);
  if (cell.has_network) lifeline_ = hold_uplink(cell, *inside, is_new);

  checked(::setns(inside->user.get(), CLONE_NEWUSER), "cannot enter the sandbox's network");
  checked(::setns(inside->net.get(), CLONE_NEWNET), "cannot enter the sandbox's network");
  struct flock own {
    .l_type = F_RDLCK, .l_start = ::getpid(), .l_len = 1
  };
  checked(::fcntl(roll_.get(), F_SETLK, &own), "lock");
}

}  // namespace bulkhead::os

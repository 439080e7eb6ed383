#include "sandbox/network.hpp"

#include <sched.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include "sandbox/bubblewrap.hpp"
#include "sandbox/helper.hpp"
#include "sandbox/view.hpp"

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
  if (!is_readable(maker.channel.fd(), helper_patience)) {
    write_all(maker.complaints.get(), "it hung");
    ::kill(-maker.pid, SIGKILL);
  } else if (const auto ready = maker.channel.receive()) {
    made = namespaces_of(static_cast<pid_t>(ready->number("pid")));
  }
  maker.channel = {};
  ::waitpid(maker.pid, nullptr, 0);
  if (!made) throw std::runtime_error{maker.explain_failure()};
  return std::move(*made);
}

/// Whether it wrote to `ready` in time. If not, it has been killed.
bool starts(const spawn_request& request, pipe_ends& ready) try {
  const pid_t pid = spawn(request);
  ready.write = {};
  char sign = 0;
  if (is_readable(ready.read.get(), helper_patience) && ::read(ready.read.get(), &sign, 1) == 1)
    return true;
  ::kill(-pid, SIGKILL);
  return false;
} catch (const std::system_error& error) {
  write_all(request.descriptors.at(STDERR_FILENO), error.what());
  return false;
}

/// It serves all members, so it must not be in the tree of this one.
bool starts_as_orphan(const spawn_request& request, pipe_ends ready) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
  const pid_t parent = checked(::fork(), "fork");
  if (parent == 0) ::_exit(starts(request, ready) ? 0 : 1);
  ready = {};
  int status = 1;
  ::waitpid(parent, &status, 0);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  return status == 0;
}

void start_uplink(const confinement& cell, const namespaces& inside, const descriptor& lifeline) {
  auto request = helper_request(cell, "slirp4netns", "slirp4netns");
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
  if (!starts_as_orphan(request, std::move(ready))) {
    throw std::runtime_error{no_network + "slirp4netns failed (" + complaint_in(complaints) + ")."};
  }
}

/// Returns the lifeline of a new slirp4netns.
descriptor connect(const confinement& cell, const namespaces& inside, const std::string& fifo) {
  if (::mkfifo(fifo.c_str(), 0600) != 0 && errno != EEXIST) throw_errno(fifo);
  const auto far_end = open_file(fifo, O_RDONLY | O_NONBLOCK);
  auto lifeline = open_file(fifo, O_WRONLY | O_NONBLOCK);
  start_uplink(cell, inside, far_end);
  return lifeline;
}

}  // namespace

shared_network::shared_network(const confinement& cell) {
  make_private_folders(cell.folder);
  const auto turn = open_file(cell.folder, O_RDONLY);
  checked(::flock(turn.get(), LOCK_EX), cell.folder);
  // Servers on one workspace may differ in their settings.
  roll_ = open_file(cell.folder + (cell.has_network ? "/network" : "/loopback"), O_RDWR | O_CREAT);
  // Taken first, or the last member could let slirp4netns go just after we had found it.
  // This fails if none reads the FIFO: at first, or after one was killed.
  const auto fifo = cell.folder + "/uplink";
  if (cell.has_network)
    lifeline_ = descriptor{::open(fifo.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)};
  auto inside = find_existing(roll_);
  if (!inside) {
    lifeline_ = {};
    if (cell.has_network) ::unlink(fifo.c_str());  // The last network's may still be reading it.
    inside = make_new(cell);
  }
  if (cell.has_network && !lifeline_) lifeline_ = connect(cell, *inside, fifo);

  checked(::setns(inside->user.get(), CLONE_NEWUSER), "cannot enter the sandbox's network");
  checked(::setns(inside->net.get(), CLONE_NEWNET), "cannot enter the sandbox's network");
  struct flock own {
    .l_type = F_RDLCK, .l_start = ::getpid(), .l_len = 1
  };
  checked(::fcntl(roll_.get(), F_SETLK, &own), "lock");
}

}  // namespace bulkhead::os

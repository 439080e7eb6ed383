// clang-format off
#include <netinet/in.h>  // The next would define its types otherwise.
#include <linux/ipv6.h>
// clang-format on
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <list>

#include "base/process.hpp"
#include "sandbox/mounts.hpp"
#include "sandbox/namespaces.hpp"

namespace bulkhead::os {
namespace {

constexpr int first_member_patience_ms = 10'000;

struct kernel_switch {
  const char* file;
  char when_closed;
  const char* remedy;
};

constexpr std::array user_namespace_switches{
    kernel_switch{"/proc/sys/user/max_user_namespaces", '0',
                  "User namespaces are off: raise the sysctl user.max_user_namespaces."},
    kernel_switch{
        "/proc/sys/kernel/unprivileged_userns_clone", '0',
        "User namespaces are for root only: set the sysctl kernel.unprivileged_userns_clone to 1."},
    kernel_switch{
        "/proc/sys/kernel/apparmor_restrict_unprivileged_userns", '1',
        "AppArmor restricts user namespaces, as on Ubuntu 24.04: give bulkhead-keeper the "
        "profile in docs/security.md."}};

std::string remedy() {
  for (const auto& [file, when_closed, words] : user_namespace_switches) {
    if (read_if_exists(file).value_or("").starts_with(when_closed)) return words;
  }
  return "Allow user namespaces and a /proc with nothing masked, which containers and hardened "
         "units often withhold.";
}

void write_to(const char* file, const std::string& text) {
  write_all(open_file(file, O_WRONLY).get(), text, file);
}

/// It gets a second address of each family. With only the usual ones, `getaddrinfo` takes the
/// machine for one that has no network.
void start_loopback() {
  const descriptor socket{checked(::socket(AF_INET, SOCK_DGRAM, 0), "socket")};
  ifreq loopback{{"lo"}};
  loopback.ifr_flags = IFF_UP;
  checked(::ioctl(socket.get(), SIOCSIFFLAGS, &loopback), "lo");
  ifreq second{{"lo:1"}};
  const auto address = endpoint{ip_address::v4(INADDR_LOOPBACK + 1)}.for_family(AF_INET);
  std::memcpy(&second.ifr_addr, address.data(), address.size());
  checked(::ioctl(socket.get(), SIOCSIFADDR, &second), "lo");
  in6_ifreq second_v6{.ifr6_prefixlen = 64, .ifr6_ifindex = 1};
  std::ranges::copy(ip_address::parse("fe80::1")->bytes, second_v6.ifr6_addr.s6_addr);
  ::ioctl(descriptor{::socket(AF_INET6, SOCK_DGRAM, 0)}.get(), SIOCSIFADDR, &second_v6);
}

void make_namespaces(bool allows_nesting) {
  const auto uid = std::to_string(::geteuid());
  const auto gid = std::to_string(::getegid());
  checked(::unshare(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWNS),
          "unshare");
  write_to("/proc/self/setgroups", "deny");
  write_to("/proc/self/uid_map", uid + ' ' + uid + " 1");
  write_to("/proc/self/gid_map", gid + ' ' + gid + " 1");
  // A browser builds its own sandbox from them, but they open much of the kernel to a stranger.
  if (!allows_nesting) write_to("/proc/sys/user/max_user_namespaces", "0");
  start_loopback();
}

/// It keeps none of the machine's disks busy.
void mount_shared_folders() {
  new_root root;
  root.attach(new_mount("proc"), "/proc");
  root.attach(new_mount("devpts", {{"ptmxmode", "0666"}, {"mode", "0620"}}), "/dev/pts");
  root.attach(new_mount("tmpfs", {{"mode", "1777"}}), "/dev/shm");
  root.enter();
}

/// A warden is a keeper's child and takes in its command's orphans, so ours are a dead warden's.
void kill_orphans() {
  while (!descendants_of(::getpid()).empty()) {
    signal_descendants(SIGKILL);
    ::usleep(1000);
  }
}

void hold(const descriptor& listener) {
  std::signal(SIGCHLD, SIG_IGN);
  std::list<record_channel> members;
  std::list<descriptor> wardens;
  for (int patience = first_member_patience_ms;
       patience > 0 || !members.empty() || !wardens.empty(); patience = -1) {
    std::vector<pollfd> sources{{listener.get(), POLLIN, 0}};
    for (const auto& each : members) sources.push_back({each.fd(), POLLIN, 0});
    for (const auto& each : wardens) sources.push_back({each.get(), POLLIN, 0});
    ::poll(sources.data(), sources.size(), patience);
    if (wardens.remove_if([](const descriptor& each) { return is_readable(each.get()); }) > 0)
      kill_orphans();
    for (auto source = sources.begin(); auto& member : members) {
      if ((++source)->revents == 0) continue;
      const bool is_open = member.fill();
      while (const auto message = member.take()) {
        if (message->kind() == "join") {
          member.send(record{"welcome"});
        } else if (const auto warden = identify(static_cast<pid_t>(message->number("pid")))) {
          if (auto handle = open_process(*warden)) wardens.push_back(std::move(handle));
        }
      }
      if (!is_open) member = {};
    }
    members.remove_if([](const record_channel& each) { return !each; });
    if (sources.front().revents != 0)
      members.emplace_back(descriptor{::accept(listener.get(), nullptr, nullptr)});
  }
}

}  // namespace

void start_holder(const descriptor& socket, bool allows_nesting) {
  auto report = make_pipe();
  run_as_orphan([&] {
    try {
      close_all_but({socket.get(), report.write.get()});
      make_namespaces(allows_nesting);
      if (checked(::fork(), "fork") != 0) return;
      ::setsid();
      ::prctl(PR_SET_NAME, "bulkhead-holder");
      mount_shared_folders();
      checked(::listen(socket.get(), SOMAXCONN), "listen");  // Here, so that members learn our pid.
    } catch (const std::exception& error) {
      return write_all(report.write.get(), error.what());
    }
    report.write = {};
    hold(socket);  // It keeps its capabilities, which is why no command can trace it.
  });
  report.write = {};
  if (const auto trouble = read_to_end(report.read.get()); !trouble.empty())
    throw namespaces_refused{"the kernel refused namespaces (" + trouble + "). " + remedy()};
}

}  // namespace bulkhead::os

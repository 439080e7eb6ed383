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
#include "base/subordinate_ids.hpp"
#include "sandbox/mounts.hpp"
#include "sandbox/namespaces.hpp"
#include "sandbox/share_watch.hpp"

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
        "profile in share/bulkhead/apparmor, as docs/security.md says."}};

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
void mount_shared_folders(const confinement& cell) {
  new_root root;
  root.attach(new_mount("proc"), "/proc");
  root.attach(new_mount("devpts", {{"ptmxmode", "0666"}, {"mode", "0620"}}), "/dev/pts");
  // It is memory that belongs to no process, so a tenant's has a bound of its own.
  const auto shm_size = cell.share ? std::to_string(cell.share->memory_bytes / 4) : "50%";
  root.attach(new_mount("tmpfs", {{"mode", "1777"}, {"size", shm_size}}), "/dev/shm");
  root.enter();
}

/// A warden is a keeper's child and takes in its command's orphans, so ours are a dead warden's.
void kill_orphans() {
  while (!descendants_of(::getpid()).empty()) {
    signal_descendants(SIGKILL);
    ::usleep(1000);
  }
}

class holder {
 public:
  explicit holder(const descriptor& listener) : listener_(listener) {}

  void hold() {
    std::signal(SIGCHLD, SIG_IGN);
    for (bool is_first = true; is_first || !members_.empty() || !wardens_.empty();
         is_first = false) {
      std::vector<pollfd> sources{{listener_.get(), POLLIN, 0}};
      for (const auto& each : members_) sources.push_back({each.channel.fd(), POLLIN, 0});
      for (const auto& each : wardens_) sources.push_back({each.get(), POLLIN, 0});
      ::poll(sources.data(), sources.size(),
             is_first ? first_member_patience_ms : share_.time_to_sample_ms());
      if (wardens_.remove_if([](const descriptor& each) { return is_readable(each.get()); }) > 0)
        kill_orphans();
      for (auto source = sources.begin(); auto& each : members_) {
        if ((++source)->revents != 0) read_from(each);
      }
      members_.remove_if([](const member& each) { return !each.channel; });
      share_.sample_if_due();
      // It does not block, so a keeper that is stuck holds up no other.
      if (sources.front().revents != 0)
        members_.push_back({record_channel{
            descriptor{::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK)}}});
    }
  }

 private:
  struct member {
    record_channel channel;
    pid_t warden = 0;
  };

  void read_from(member& from) {
    const bool is_open = from.channel.fill();
    while (const auto message = from.channel.take()) {
      const auto& kind = message->kind();
      if (kind == "join") from.channel.send(record{"welcome"});
      if (kind == "watch") watch(from.warden = static_cast<pid_t>(message->number("pid")));
      if (kind == "begun" || kind == "share") share_.set_share(*message);
      if (kind == "begun") share_.begin(from.channel, from.warden);
      if (kind == "ended") share_.end(from.channel);
    }
    if (is_open) return;
    share_.end(from.channel);
    from.channel = {};
  }

  void watch(pid_t warden) {
    const auto identity = identify(warden);
    if (auto handle = identity ? open_process(*identity) : descriptor{})
      wardens_.push_back(std::move(handle));
  }

  const descriptor& listener_;
  std::list<member> members_;
  std::list<descriptor> wardens_;
  share_watch share_;
};

}  // namespace

void start_holder(const descriptor& socket, const confinement& cell) {
  auto report = make_pipe();
  run_as_orphan([&] {
    try {
      close_all_but({socket.get(), report.write.get()});
      if (cell.ids) {
        become(*cell.ids);
        ::prctl(PR_SET_DUMPABLE, 1);  // Or it could not write its maps.
      }
      make_namespaces(cell.is_personal());
      if (checked(::fork(), "fork") != 0) return;
      ::setsid();
      ::prctl(PR_SET_NAME, "bulkhead-holder");
      mount_shared_folders(cell);
      checked(::listen(socket.get(), SOMAXCONN), "listen");  // Here, so that members learn our pid.
    } catch (const std::exception& error) {
      return write_all(report.write.get(), error.what());
    }
    report.write = {};
    holder{socket}.hold();  // It keeps its capabilities, which is why no command can trace it.
  });
  report.write = {};
  if (const auto trouble = read_to_end(report.read.get()); !trouble.empty())
    throw namespaces_refused{"the kernel refused namespaces (" + trouble + "). " + remedy()};
}

}  // namespace bulkhead::os

#include "keeper/program/anchor.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdio>
#include <list>

#include "base/path.hpp"
#include "base/process.hpp"
#include "base/time.hpp"

namespace bulkhead::os {
namespace {

constexpr int listener = STDIN_FILENO;
constexpr milliseconds first_member_patience{10'000};

std::optional<std::string> namespace_of(pid_t pid) {
  return link_target("/proc/" + std::to_string(pid) + "/ns/user");
}

/// A pidfd of another process in the namespace, such as a job's keeper. Empty if there is none.
descriptor find_member() {
  const auto ours = namespace_of(::getpid());
  for (const auto& process : all_processes()) {
    if (process.has_exited || process.pid == ::getpid() || namespace_of(process.pid) != ours)
      continue;
    const auto identity = identify(process.pid);
    if (auto handle = identity ? open_process(*identity) : descriptor{}) return handle;
  }
  return {};
}

/// Each member's descriptor becomes readable when it has gone.
void hold() {
  std::list<descriptor> members;
  for (is_readable(listener, first_member_patience);;) {
    if (is_readable(listener)) {
      const auto& joined = members.emplace_back(::accept(listener, nullptr, nullptr));
      ::send(joined.get(), "\n", 1, MSG_NOSIGNAL);
    }
    members.remove_if([](const descriptor& each) { return !each || is_readable(each.get()); });
    // Twice, since a process may hand over to its child during one pass.
    for (int pass = 0; members.empty() && pass < 2; ++pass) {
      if (auto found = find_member()) members.push_back(std::move(found));
    }
    if (members.empty()) return;
    std::vector<pollfd> sources{{listener, POLLIN, 0}};
    for (const auto& each : members) sources.push_back({each.get(), POLLIN, 0});
    ::poll(sources.data(), sources.size(), -1);
  }
}

}  // namespace

int run_anchor() {
  ::prctl(PR_SET_NAME, "bulkhead-anchor");
  if (::chdir("/") != 0 || ::unshare(CLONE_NEWUSER) != 0 || ::listen(listener, SOMAXCONN) != 0) {
    std::perror("cannot make a user namespace");
    return 1;
  }
  ::close(STDOUT_FILENO);
  ::close(STDERR_FILENO);
  hold();
  return 0;
}

}  // namespace bulkhead::os

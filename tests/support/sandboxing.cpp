#include "support/sandboxing.hpp"

#include <grp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <sstream>

#include "base/path.hpp"
#include "base/process.hpp"

namespace bulkhead::testing {
namespace {

namespace fs = std::filesystem;

constexpr pid_t no_process = INT_MAX;

/// A checkout may be under /root. Only this process and its children see the change.
void open_the_way_to(const fs::path& folder) {
  fs::path barrier;
  for (const auto& part : folder) {
    barrier /= part;
    if ((fs::status(barrier).permissions() & fs::perms::others_exec) != fs::perms::none) continue;
    os::checked(::unshare(CLONE_NEWNS), "unshare");
    os::checked(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "mount");
    const auto kept = os::open_file(folder, O_PATH);
    os::checked(::mount("none", barrier.c_str(), "tmpfs", 0, "mode=755"), "mount");
    fs::create_directories(folder);
    const auto source = "/proc/self/fd/" + std::to_string(kept.get());
    os::checked(::mount(source.c_str(), folder.c_str(), nullptr, MS_BIND, nullptr), "mount");
    return;
  }
}

/// Its number in its own namespace.
pid_t inner_pid(pid_t pid) {
  const auto status = os::read_proc(pid, "status");
  const auto end = status.find('\n', status.find("NSpid:"));
  return end == std::string::npos ? 0 : std::stoi(status.substr(status.rfind('\t', end)));
}

pid_t parent_of(pid_t pid) {
  const auto entry = os::read_entry(pid);
  return entry ? entry->parent : no_process;
}

std::string pid_namespace_of(pid_t pid) {
  return os::link_target("/proc/" + std::to_string(pid) + "/ns/pid").value_or("");
}

/// The processes of that job and their ancestors have all the numbers that it can know.
pid_t find_in(const std::string& job, pid_t inner) {
  std::set<std::string> spaces;
  const auto processes = os::all_processes();
  for (const auto& process : processes) {
    if (os::read_proc(process.pid, "environ").find(job) == std::string::npos) continue;
    for (auto pid = process.pid; pid != no_process && pid != 0; pid = parent_of(pid)) {
      if (inner_pid(pid) == inner) return pid;
      if (os::read_proc(pid, "comm") == "bulkhead-warden\n") break;
    }
    spaces.insert(pid_namespace_of(process.pid));
  }
  for (const auto& process : processes) {
    if (inner_pid(process.pid) == inner && spaces.contains(pid_namespace_of(process.pid)))
      return process.pid;
  }
  return no_process;
}

pid_t outer_pid(const std::string& job, pid_t inner) {
  auto pid = has_namespaces() ? no_process : inner;
  // An environment reads as empty for a moment of each exec.
  for (int looks = 0; looks < 5 && pid == no_process; ++looks) pid = find_in(job, inner);
  return os::read_proc(pid, "comm") == "bulkhead-warden\n" ? parent_of(pid) : pid;
}

void refuse(int call, int error) {
  auto* filter = seccomp_init(SCMP_ACT_ALLOW);
  seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), call, 0);
  if (seccomp_load(filter) != 0) throw std::runtime_error{"seccomp"};
  seccomp_release(filter);
}

}  // namespace

bool is_sandboxed() {
  return std::getenv("BULKHEAD_TEST_SANDBOX") != nullptr;
}

bool has_namespaces() {
  const char* kind = std::getenv("BULKHEAD_TEST_SANDBOX");
  return kind != nullptr && std::string_view{kind} != "landlock";
}

void refuse_namespaces() {
  refuse(SCMP_SYS(unshare), EPERM);
}

void refuse_landlock() {
  refuse(SCMP_SYS(landlock_create_ruleset), ENOSYS);
}

void become_ordinary_user() {
  if (::geteuid() != 0) return;
  constexpr uid_t nobody = 65534;
  open_the_way_to(fs::path{BULKHEAD_PROGRAM}.parent_path().parent_path());
  os::checked(::chdir("/"), "chdir");
  os::checked(::setgroups(0, nullptr), "setgroups");
  os::checked(::setgid(nobody), "setgid");
  os::checked(::setuid(nobody), "setuid");
  ::prctl(PR_SET_DUMPABLE, 1);
}

std::vector<pid_t> pids_in(const std::string& text) {
  std::vector<pid_t> pids;
  std::istringstream words{text};
  std::string job;
  for (std::string word; words >> word;) {
    if (word.starts_with("job_")) {
      job = word;
    } else {
      pids.push_back(is_sandboxed() ? outer_pid(job, std::stoi(word)) : std::stoi(word));
    }
  }
  return pids;
}

}  // namespace bulkhead::testing

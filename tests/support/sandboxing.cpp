#include "support/sandboxing.hpp"

#include <grp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <filesystem>
#include <sstream>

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

pid_t init_of(const std::string& job) {
  for (const auto& process : os::all_processes()) {
    if (os::read_proc(process.pid, "environ").find(job) == std::string::npos) continue;
    auto pid = process.pid;
    while (inner_pid(pid) > 1) pid = parent_of(pid);
    if (inner_pid(pid) == 1) return pid;
  }
  return no_process;
}

pid_t outer_pid(const std::string& job, pid_t inner) {
  auto init = init_of(job);
  // An environment reads as empty for a moment of each exec.
  for (int looks = 0; looks < 5 && init == no_process; ++looks) init = init_of(job);
  if (inner == 1) return parent_of(parent_of(init));
  for (const auto& process : os::descendants_of(init)) {
    if (inner_pid(process.pid) == inner) return process.pid;
  }
  return no_process;
}

}  // namespace

bool is_sandboxed() {
  return std::getenv("BULKHEAD_TEST_SANDBOX") != nullptr;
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

#include "sandbox/control_group.hpp"

#include <linux/sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "base/file_lock.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "base/subordinate_ids.hpp"
#include "sandbox/ledger.hpp"

namespace bulkhead::os {
namespace {

constexpr const char* hosts_name = "bulkhead-host";
constexpr const char* tenant_prefix = "tenant-";
/// Ten tenants' worth, since all wait for the host.
constexpr const char* hosts_weight = "1000";

/// Empty if it is not in version 2.
std::string own_group() {
  const auto groups = read_proc(::getpid(), "cgroup");
  constexpr std::string_view label = "0::";
  return groups.starts_with(label)
             ? "/sys/fs/cgroup" + groups.substr(label.size(), groups.find('\n') - label.size())
             : "";
}

bool is_delegated(const std::string& group) {
  char mark = 0;
  return ::getxattr(group.c_str(), "user.delegate", &mark, 1) == 1 && mark == '1' &&
         ::access(group.c_str(), W_OK) == 0;
}

bool set(const std::string& group, const char* file, std::string_view value) {
  const descriptor control{::open(joined(group, file).c_str(), O_WRONLY | O_CLOEXEC)};
  return ::write(control.get(), value.data(), value.size()) >= 0;
}

/// To move a process afterwards takes tens of milliseconds.
pid_t fork_in(const std::string& group) {
  const descriptor folder{::open(group.c_str(), O_PATH | O_CLOEXEC)};
  clone_args how{.flags = CLONE_INTO_CGROUP,
                 .exit_signal = SIGCHLD,
                 .cgroup = static_cast<std::uint64_t>(folder.get())};
  return static_cast<pid_t>(::syscall(SYS_clone3, &how, sizeof how));
}

/// The kernel removes only those that have no process.
void remove_unused_groups(const std::string& top) {
  for (const auto& name : names_in(top)) {
    if (name.starts_with(tenant_prefix)) ::rmdir(joined(top, name).c_str());
  }
}

}  // namespace

void divide_own_control_group() {
  const auto top = own_group();
  if (!is_delegated(top)) {
    throw std::runtime_error{
        "no control group is delegated to the host. The unit that `bulkhead install` writes has "
        "one, from systemd 251 on"};
  }
  const auto self = std::to_string(::getpid());
  if (read_if_exists(joined(top, "cgroup.procs")) != self + '\n') {
    throw std::runtime_error{"other processes are in " + top +
                             ". Restart the host once its earlier jobs have ended"};
  }
  const auto own = joined(top, hosts_name);
  ::mkdir(own.c_str(), 0755);
  const pid_t probe = checked(fork_in(own), "cannot start a process in " + own);
  if (probe == 0) ::_exit(0);
  ::waitpid(probe, nullptr, 0);
  if (!set(own, "cgroup.procs", self) || !set(top, "cgroup.subtree_control", "+memory"))
    throw_errno("cannot limit memory in " + top);
  if (set(top, "cgroup.subtree_control", "+cpu")) set(own, "cpu.weight", hosts_weight);
}

tenant_control_group::tenant_control_group(const confinement& cell) : cell_(cell) {
  const auto own = cell.share ? own_group() : "";
  if (name_in_folder(own) != hosts_name) return;
  path_ = joined(folder_of(own), tenant_prefix + std::string{name_in_folder(cell.folder)});
}

pid_t tenant_control_group::fork_into() const {
  if (path_.empty()) return ::fork();
  const acting_as self{process_ids()};  // A tenant must not own its limits.
  const std::string top{folder_of(path_)};
  limit_memory();                      // Before the turn, since it may block.
  const auto turn = lock_folder(top);  // Or another could remove the group before it is used.
  if (::access(path_.c_str(), F_OK) != 0) {
    remove_unused_groups(top);
    ::mkdir(path_.c_str(), 0755);
    limit_memory();
  }
  const pid_t child = fork_in(path_);
  return child >= 0 ? child : ::fork();
}

void tenant_control_group::limit_memory() const {
  if (path_.empty()) return;
  set(path_, "memory.swap.max", "0");
  auto now = cell_;
  take_published_share(now);
  set(path_, "memory.max", std::to_string(now.share.value().memory_bytes));
}

std::uint64_t tenant_control_group::kills() const try {
  const auto events = path_.empty() ? std::nullopt : read_if_exists(joined(path_, "memory.events"));
  return number_after("\noom_kill ", events.value_or("")).value_or(0);
} catch (const std::system_error&) {
  return 0;  // The limits lapsed just then.
}

}  // namespace bulkhead::os

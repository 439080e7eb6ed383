#include "base/subordinate_ids.hpp"

#include <linux/capability.h>
#include <linux/securebits.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <numeric>
#include <stdexcept>

#include "base/untrusted_tree.hpp"

namespace bulkhead::os {
namespace {

constexpr std::array powers{CAP_CHOWN,  CAP_DAC_OVERRIDE, CAP_FOWNER,    CAP_KILL,
                            CAP_SETGID, CAP_SETUID,       CAP_SYS_ADMIN, CAP_SYS_PTRACE};
constexpr auto all_powers = std::accumulate(
    powers.begin(), powers.end(), 0U, [](unsigned mask, int each) { return mask | 1U << each; });

__user_cap_data_struct capabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  ::syscall(SYS_capget, &header, sets.data());
  return sets.front();
}

long use_power(bool is_used) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{
      {{is_used ? all_powers : 0, all_powers, all_powers}, {}}};
  return ::syscall(SYS_capset, &header, sets.data());
}

user_ids acting_ids() {
  return {acting_user(), static_cast<gid_t>(::setfsgid(static_cast<gid_t>(-1)))};
}

/// False if the namespace lacks them.
bool act_as(const user_ids& ids) {
  if (acting_ids() == ids) return true;
  const bool was_dumpable = ::prctl(PR_GET_DUMPABLE) == 1;
  ::setfsgid(ids.group);
  ::setfsuid(ids.user);
  if (was_dumpable) ::prctl(PR_SET_DUMPABLE, 1);  // Or our own /proc would be closed to us.
  return acting_ids() == ids;
}

}  // namespace

void take_power_over_ids() {
  // With this, `access` sees what `open` does.
  checked(::prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP), "prctl");
  checked(use_power(true), "capset");
}

bool has_power_over_ids() {
  return ::prctl(PR_GET_SECUREBITS) == SECBIT_NO_SETUID_FIXUP &&
         capabilities().permitted == all_powers;
}

passing_on_power::passing_on_power() {
  if (!has_power_over_ids()) return;
  for (const int each : powers) ::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, each, 0, 0);
}

passing_on_power::~passing_on_power() {
  keep_power_to_self();
}

void keep_power_to_self() {
  if (has_power_over_ids()) ::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
}

acting_as::acting_as(const std::optional<user_ids>& ids) {
  if (has_power_over_ids()) {
    before_ = acting_ids();
    had_power_ = capabilities().effective != 0;
    use_power(ids.has_value());
    if (act_as(ids.value_or(process_ids()))) return;
    act_as(*before_);
    use_power(had_power_);
  } else if (!ids || ids == process_ids()) {
    return;
  }
  throw std::runtime_error{"This tenant has the user id " + std::to_string(ids.value().user) +
                           ", which this process cannot take."};
}

acting_as::~acting_as() {
  if (!before_) return;
  use_power(true);
  act_as(*before_);
  use_power(had_power_);
}

user_ids process_ids() {
  return {::geteuid(), ::getegid()};
}

uid_t acting_user() {
  return static_cast<uid_t>(::setfsuid(static_cast<uid_t>(-1)));
}

std::optional<user_ids> ids_acted_as() {
  const bool uses_power = has_power_over_ids() && capabilities().effective != 0;
  return uses_power ? std::optional{acting_ids()} : std::nullopt;
}

void act_as_self() {
  if (!has_power_over_ids()) return;
  use_power(true);
  act_as(process_ids());
}

void become(const user_ids& ids) {
  checked(::setresgid(ids.group, ids.group, ids.group), "setresgid");
  checked(::setresuid(ids.user, ids.user, ids.user), "setresuid");
}

std::optional<user_ids> subordinate_owner_of(const std::string& path) {
  if (!has_power_over_ids()) return std::nullopt;
  const acting_as self{process_ids()};
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || status.st_uid == ::geteuid()) return std::nullopt;
  const user_ids owner{status.st_uid, status.st_gid};
  return act_as(owner) ? std::optional{owner} : std::nullopt;
}

void give_tree_to(const user_ids& ids, const std::string& folder) {
  struct stat top {};
  if (!has_power_over_ids() || ::lstat(folder.c_str(), &top) != 0 || top.st_uid == ids.user) return;
  visit_tree(AT_FDCWD, folder, [&](int above, const std::string& name, const struct stat&) {
    [[maybe_unused]] const auto given =
        ::fchownat(above, name.c_str(), ids.user, ids.group, AT_SYMLINK_NOFOLLOW);
  });
}

int check_writable(int folder, const char* name) {
  struct stat status {};
  if (has_power_over_ids() && ::fstatat(folder, name, &status, 0) == 0 &&
      (status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0) {
    errno = EACCES;
    return -1;
  }
  return ::faccessat(folder, name, W_OK, 0);
}

}  // namespace bulkhead::os

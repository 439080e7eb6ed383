#include "base/subordinate_ids.hpp"

#include <linux/capability.h>
#include <linux/securebits.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <stdexcept>

#include "base/descriptor.hpp"

namespace bulkhead::os {
namespace {

constexpr std::array powers{CAP_CHOWN,  CAP_DAC_OVERRIDE, CAP_FOWNER,    CAP_KILL,
                            CAP_SETGID, CAP_SETUID,       CAP_SYS_ADMIN, CAP_SYS_PTRACE};
/// How an id looks that the namespace does not have.
constexpr uid_t stranger = 65534;

user_ids acting_ids() {
  return {acting_user(), static_cast<gid_t>(::setfsgid(static_cast<gid_t>(-1)))};
}

void act_as(const user_ids& ids) {
  if (acting_ids() == ids) return;
  const bool was_dumpable = ::prctl(PR_GET_DUMPABLE) == 1;
  ::setfsgid(ids.group);
  ::setfsuid(ids.user);
  if (was_dumpable) ::prctl(PR_SET_DUMPABLE, 1);  // Or our own /proc would be closed to us.
}

}  // namespace

void keep_power_over_ids() {
  // With this, `access` sees what `open` does.
  checked(::prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP), "prctl");
  std::uint32_t mask = 0;
  for (const int each : powers) mask |= 1U << each;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{{{mask, mask, mask}, {}}};
  checked(::syscall(SYS_capset, &header, sets.data()), "capset");
  for (const int each : powers)
    checked(::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, each, 0, 0), "prctl");
}

bool has_power_over_ids() {
  return ::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, CAP_SETUID, 0, 0) == 1 &&
         ::prctl(PR_GET_SECUREBITS) == SECBIT_NO_SETUID_FIXUP;
}

std::optional<user_ids> subordinate_owner_of(const std::string& path) {
  struct stat status {};
  if (!has_power_over_ids() || ::stat(path.c_str(), &status) != 0 || status.st_uid == ::geteuid() ||
      status.st_uid == stranger || status.st_gid == stranger)
    return std::nullopt;
  return user_ids{status.st_uid, status.st_gid};
}

acting_as::acting_as(const std::optional<user_ids>& ids) {
  if (!ids) return;
  const auto before = acting_ids();
  act_as(*ids);
  if (acting_ids() != *ids) {
    act_as(before);
    throw std::runtime_error{"This tenant has the user id " + std::to_string(ids->user) +
                             ", which this process cannot take. See docs/host.md."};
  }
  before_ = before;
}

acting_as::~acting_as() {
  if (before_) act_as(*before_);
}

uid_t acting_user() {
  return static_cast<uid_t>(::setfsuid(static_cast<uid_t>(-1)));
}

user_ids own_ids() {
  return {::geteuid(), ::getegid()};
}

void act_as_self() {
  act_as(own_ids());
}

void become(const user_ids& ids) {
  checked(::setresgid(ids.group, ids.group, ids.group), "setresgid");
  checked(::setresuid(ids.user, ids.user, ids.user), "setresuid");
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

#include "config/disk_guard.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include "base/mounts.hpp"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

/// Room for the store and for the records of the jobs that have been accepted.
constexpr std::uint64_t ample_bytes = 64 * mib;
constexpr std::uint64_t shares_of_small_disk = 16;

/// The settings are read before we become their user.
fs::path state_dir_to_be(const settings& chosen) {
  if (!chosen.state_dir.empty()) return chosen.state_dir;
  const passwd* user = chosen.user ? ::getpwnam(chosen.user->c_str()) : nullptr;
  if (user == nullptr || user->pw_uid == ::geteuid()) return default_state_dir();
  return fs::path{user->pw_dir} / ".local/state/bulkhead";
}

}  // namespace

std::uint64_t default_min_free_bytes(const settings& chosen) {
  std::error_code unknown;  // The capacity is then the largest number.
  const auto disk = fs::space(os::nearest_existing(state_dir_to_be(chosen)), unknown);
  return std::min<std::uint64_t>(ample_bytes, disk.capacity / shares_of_small_disk);
}

}  // namespace bulkhead

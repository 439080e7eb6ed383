#include "base/mounts.hpp"

#include <sys/stat.h>

#include "base/descriptor.hpp"

namespace bulkhead::os {

namespace fs = std::filesystem;

fs::path nearest_existing(const fs::path& path) {
  auto nearest = fs::absolute(path);
  while (nearest.has_relative_path() && !descriptor{::open(nearest.c_str(), O_PATH | O_CLOEXEC)})
    nearest = nearest.parent_path();
  return nearest;
}

std::string file_system_type(const fs::path& path) {
  struct statx status {};
  if (::statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_MNT_ID, &status) != 0) return {};
  // Each line is "ID PARENT ... - TYPE SOURCE OPTIONS", and a space in a path is escaped.
  const auto mounts = '\n' + read_if_exists("/proc/self/mountinfo").value_or("");
  constexpr std::string_view separator = " - ";
  const auto line = mounts.find('\n' + std::to_string(status.stx_mnt_id) + ' ');
  const auto before_type = mounts.find(separator, line);
  if (before_type == std::string::npos) return {};
  const auto type = before_type + separator.size();
  return mounts.substr(type, mounts.find(' ', type) - type);
}

}  // namespace bulkhead::os

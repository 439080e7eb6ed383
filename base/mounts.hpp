#pragma once

/// Which file system a path is on.

#include <filesystem>
#include <string>

namespace bulkhead::os {

/// The path itself, or else the deepest of its parents that there is.
std::filesystem::path nearest_existing(const std::filesystem::path& path);

/// As `mount` shows it, such as "ext4" or "fuse.sshfs". Empty if that cannot be told.
/// The file system itself is not asked.
std::string file_system_type(const std::filesystem::path& path);

}  // namespace bulkhead::os

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace bulkhead {

struct change_limits {
  std::uint64_t max_bytes = std::uint64_t{4} << 30;
  milliseconds retention = std::chrono::days{7};
  std::uint64_t jobs_free_bytes = 0;  // What new jobs need free on the same disk.

  bool operator==(const change_limits&) const = default;
};

/// Which of a workspace's changes are kept, and where. Its paths are absolute and free of links.
struct change_keeping {
  std::string folder;
  std::vector<std::string> roots;
  std::vector<std::string> left_out;       // Our own files, which may lie in a root.
  std::vector<std::string> heavy_folders;  // Names.
  change_limits limits;

  bool operator==(const change_keeping&) const = default;
};

}  // namespace bulkhead

#pragma once

/// Keepers are nobody's descendants, so tests find them by PATH, the one variable that they
/// inherit.

#include <string>
#include <vector>

#include "base/process.hpp"
#include "support/scratch.hpp"

namespace bulkhead::testing {

inline std::string marked_path(const scratch& place) {
  return "PATH=/usr/bin:/bin:" + place.base.string();
}

/// Of the servers that were started with `marked_path`.
inline std::vector<os::process_entry> keepers_of(const scratch& place) {
  auto keepers = os::all_processes();
  std::erase_if(keepers, [&](const os::process_entry& each) {
    return each.pid == each.session ||  // It is about to fork and exit.
           os::read_proc(each.pid, "comm") != "bulkhead-keeper\n" ||
           os::read_proc(each.pid, "environ") != marked_path(place) + '\0';
  });
  return keepers;
}

/// Those that run nothing and hold no job.
inline std::vector<os::process_entry> idle_keepers(const scratch& place) {
  auto keepers = keepers_of(place);
  std::erase_if(keepers, [](const os::process_entry& each) {
    const auto keeper = os::identify(each.pid);
    const std::size_t wardens = is_sandboxed() ? 1 : 0;
    return !keeper || os::has_open(*keeper, "/jobs/") ||
           os::descendants_of(each.pid).size() > wardens;
  });
  return keepers;
}

}  // namespace bulkhead::testing

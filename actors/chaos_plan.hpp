#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <string>

namespace bulkhead {

/// A rehearsal of failure. Only the command line can ask for one.
struct chaos_plan {
  double kills_per_second = 0;
  std::uint64_t seed = 0;
  std::uint64_t max_kills = std::numeric_limits<std::uint64_t>::max();
  std::set<std::string_view> victims;  // The names of their kinds.
  std::optional<std::string> tenant;   // Only its group.
};

}  // namespace bulkhead

#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <string>

#include "actors/restart_policy.hpp"

namespace bulkhead {

/// A rehearsal of failure. Only the command line can ask for one.
struct chaos_plan {
  double kills_per_second = 0;
  std::uint64_t seed = 0;
  std::uint64_t max_kills = std::numeric_limits<std::uint64_t>::max();
  /// Never the supervisor, whose end is the server's.
  std::set<actor_kind> victims{actor_kind::store,   actor_kind::tenant, actor_kind::budget,
                               actor_kind::session, actor_kind::call,   actor_kind::job,
                               actor_kind::upstream};
  std::optional<std::string> tenant;  // Only its group.
};

}  // namespace bulkhead

#pragma once

/// What servers have found when they started or probed an upstream. It never changes a state.

#include "features/gateway/catalog/revision.hpp"

namespace bulkhead {

struct probe_outcome {
  std::string revision_id;
  std::string tenant;
  std::string state;  // "healthy", "restarting" or "unhealthy"
  std::string cause;  // Our own words, never the upstream's.
  timestamp at = wall_clock_now();
};

void record_probe(registry::transaction& change, const probe_outcome& outcome);

/// `mode`, `health` and `revisions`, each with a `health` of its own.
json catalog_summary(const registry& store, const gateway_settings& switches);
json health_of(const registry::transaction& view, const revision& record,
               const gateway_settings& switches);

}  // namespace bulkhead

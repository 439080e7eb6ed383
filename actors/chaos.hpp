#pragma once

#include "actors/chaos_plan.hpp"
#include "actors/services.hpp"

namespace bulkhead {

/// The live actors that the plan lets be killed, oldest first.
std::vector<caf::actor_addr> victims_of(const chaos_plan& plan, services& shared);

/// Kills them at random, at a steady rate, from outside the tree.
[[nodiscard]] os::subscription start_chaos(chaos_plan plan, services& shared, os::event_loop& loop);

}  // namespace bulkhead

#pragma once

#include <caf/actor_system_config.hpp>

#include "base/event_loop.hpp"

namespace bulkhead {

/// Has CAF run each actor on its event loop, in place of threads of its own. Actors only route
/// messages, which costs less than waking another thread for them would.
///
/// This leans on CAF's internals, and is the one file to rewrite for another major version of it.
struct loop_scheduler_config : caf::actor_system_config {
  explicit loop_scheduler_config(os::event_loop& loop);
};

}  // namespace bulkhead

#pragma once

#include <stdexcept>

#include "support/scratch.hpp"

namespace bulkhead::testing {

/// The process that took over when a server left queued jobs. Waits for there to be one.
inline pid_t await_standby(const scratch& place) {
  return place.await_event({{"event", "standby_start"}}).at("pid").get<pid_t>();
}

/// Leaves the queue with nobody to serve it, as a restart of the machine would.
inline void dismiss_standby(const scratch& place) {
  const auto standby = await_standby(place);
  fs::remove_all(place.state / "standbys");
  if (!eventually([&] { return !is_alive(standby); }))
    throw std::runtime_error{"the standby stayed"};
}

}  // namespace bulkhead::testing

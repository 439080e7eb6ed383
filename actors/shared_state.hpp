#pragma once

/// What outlives the actors, and so lets a restarted one pick up where the last left off.

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "actors/fair_slots.hpp"
#include "actors/interfaces.hpp"
#include "actors/restart_policy.hpp"
#include "actors/tenant_group.hpp"
#include "base/event_log.hpp"
#include "base/file_watcher.hpp"
#include "base/worker_pool.hpp"

namespace bulkhead {

/// A value that several threads read and write.
template <class Value>
class locked {
 public:
  template <class Action>
  auto with(Action action) {
    const std::lock_guard lock{mutex_};
    return action(value_);
  }

 private:
  std::mutex mutex_;
  Value value_{};
};

struct census_entry {
  actor_kind kind;
  caf::actor_addr address;
  const tenant_group* tenant;  // Null above the tenants.
  std::string label;           // A call's tool, a job's id or an upstream's name.
};

struct services {
  os::event_loop& loop;
  os::event_log& log;
  const registry& grants;
  os::file_watcher watcher;
  os::worker_pool workers;
  bulkhead::gateway gateway{loop, watcher, grants};
  fair_slots host_slots;
  store_actor store;
  locked<std::map<caf::actor_id, census_entry>> census;
  actor_counts common_actors;                  // The supervisor and the store.
  std::atomic<std::uint64_t> chaos_kills = 0;  // In all.
  const steady_clock::time_point started_at = steady_clock::now();

  /// Oldest first. Of one tenant, or of all.
  std::vector<caf::actor_addr> live_actors(const std::set<actor_kind>& kinds,
                                           const std::optional<std::string>& tenant = {}) {
    std::vector<caf::actor_addr> found;
    census.with([&](const auto& live) {
      for (const auto& [id, entry] : live) {
        const bool is_of_tenant = !tenant || (entry.tenant && entry.tenant->place.tenant == tenant);
        if (is_of_tenant && kinds.contains(entry.kind)) found.push_back(entry.address);
      }
    });
    return found;
  }
};

/// Each of its actors, and the work that they leave on other threads, keeps it alive.
struct tenant_state final : tenant_group, std::enable_shared_from_this<tenant_state> {
  tenant_state(services& shared, workspace place, bool drives_jobs)
      : tenant_group(std::move(place), drives_jobs), shared(shared) {
    turns.set_capacity(max_turns);
  }

  /// The fewest of which `fair_slots` keeps one back, for a log that has none.
  static constexpr std::size_t max_turns = 4;

  std::shared_ptr<session_seat> open_session() override;
  call_counts calls() const override;

  services& shared;
  budget_actor budget;
  call_counts slots;  // Published by the budget, so that asking takes no turn in a mailbox.
  fair_slots turns;   // For calls that search logs while they hold no slot.
  std::set<std::shared_ptr<session_seat>> seats;
};

using tenant_handle = std::shared_ptr<tenant_state>;

}  // namespace bulkhead

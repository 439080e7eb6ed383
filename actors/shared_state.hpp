#pragma once

/// What outlives the actors, and so lets a restarted one pick up where the last left off.

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "actors/interfaces.hpp"
#include "actors/restart_policy.hpp"
#include "actors/session_seat.hpp"
#include "os/event_log.hpp"
#include "os/file_watcher.hpp"
#include "os/worker_pool.hpp"
#include "tools/toolbox.hpp"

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
  Value get() {
    return with([](const Value& value) { return value; });
  }
  void set(Value next) {
    with([&](Value& value) { std::swap(value, next); });
  }

 private:
  std::mutex mutex_;
  Value value_{};
};

struct census_entry {
  actor_kind kind;
  caf::actor_addr address;
};

struct services {
  os::event_loop& loop;
  os::event_log& log;
  os::file_watcher watcher;
  os::worker_pool workers;
  locked<store_actor> store;
  locked<std::map<caf::actor_id, census_entry>> census;
  std::atomic<std::uint64_t> restarts = 0;
  std::atomic<std::uint64_t> chaos_kills = 0;
  const steady_clock::time_point started_at = steady_clock::now();

  std::vector<caf::actor_addr> live_actors(const std::set<actor_kind>& kinds) {
    std::vector<caf::actor_addr> found;
    census.with([&](const auto& live) {
      for (const auto& [id, entry] : live) {
        if (kinds.contains(entry.kind)) found.push_back(entry.address);
      }
    });
    return found;
  }
};

struct tenant_state {
  const workspace& place;
  const toolbox& tools;
  const bool drives_jobs;  // If not, it watches and cancels jobs, but starts and expires none.
  gate waiters;
  locked<budget_actor> budget;
  locked<call_counts> calls;  // Published by the budget, so that asking takes no turn in a mailbox.
  locked<std::set<std::shared_ptr<session_seat>>> seats;
};

}  // namespace bulkhead

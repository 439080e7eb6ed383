#pragma once

#include <map>
#include <mutex>

#include "actors/mailbox.hpp"
#include "actors/runtime.hpp"
#include "actors/shared_slots.hpp"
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

  Value copy() {
    return with([](const Value& value) { return value; });
  }

 private:
  std::mutex mutex_;
  Value value_{};
};

using tenant_ptr = std::shared_ptr<const tenant_context>;

/// What the process gives its actors, on whichever loop: the log, the workers, the slots that
/// tenants share, and directories to find things in. None of it is any actor's state, and all of it
/// is thread-safe.
struct services {
  struct listed_actor {
    std::string_view kind;
    const mailbox* box;
    const tenant_context* tenant;  // Null above the tenants.
    std::string label;             // A call's tool, a job's id or a delegate's name.
  };

  struct listed_group {
    tenant_ptr context;
    bool drives_jobs;
  };

  caf::actor_system& system;
  os::event_log& log;
  os::worker_pool workers;
  const steady_clock::time_point started_at = steady_clock::now();

  // These do not change once there is a tenant.
  supervisor_actor supervisor;
  std::map<std::string_view, delegate_factory> delegates;

  shared_slots slots;
  locked<store_actor> store;  // The newest, which may have died.
  locked<std::map<std::uint64_t, listed_group>> groups;
  /// By group, which is 0 above the tenants, and then by age.
  locked<std::map<std::pair<std::uint64_t, caf::actor_id>, listed_actor>> census;

  bulkhead::gauges gauges;                     // Of the supervisor and the store.
  std::atomic<std::uint64_t> chaos_kills = 0;  // In all.
};

/// What a `delegate_factory` is given.
struct delegate_start {
  services& shared;
  const tenant_ptr& tenant;
  const std::any& first_order;
  delegate_actor started;
};

}  // namespace bulkhead

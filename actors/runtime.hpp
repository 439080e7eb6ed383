#pragma once

#include <functional>
#include <memory>

#include "actors/chaos_plan.hpp"
#include "actors/tenant_group.hpp"
#include "base/event_log.hpp"
#include "storage/job_store.hpp"
#include "storage/standby.hpp"

namespace bulkhead {

struct delegate_start;
/// Spawns a delegate. It needs actors/actor.hpp, which those who only pass it on do not.
using delegate_factory = std::function<void(delegate_start&)>;

struct tenant_options {
  bool drives_jobs = true;  // If not, it watches and cancels jobs, but starts and expires none.
  tool_set special_tools;
  actor_loop* loop = nullptr;  // From `add_loop`. By default the runtime's own.
};

/// The actor tree, from its start to the end of its last actor, for code that does not see CAF.
/// Use it on the thread of any of its loops. What it is given must outlive it, and it must outlive
/// its groups.
class runtime {
 public:
  /// Without a `successor`, queued jobs wait for the next server once this one has gone.
  runtime(os::event_loop& loop, os::event_log& log, job_store& jobs, standby* successor);
  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;
  ~runtime();

  /// These three come before the first tenant. A kind's name must outlive the runtime.
  void add_provider(provider_factory make);
  void add_delegate(std::string_view kind, delegate_factory spawn);
  /// Another loop, with a thread of its own.
  actor_loop& add_loop();

  /// The whole group lives on one loop, where it is to be used and let go.
  std::shared_ptr<tenant_group> add_tenant(workspace place, const tenant_options& options = {});

  /// Makes room for so many calls to work at once.
  void expect_calls(std::size_t slots);
  /// Tenants added from now on share that many slots, of which some are kept for those with none.
  void share_slots(std::size_t slots);

  /// Questions for the store. The answer comes on the loop that asks, unless the subscription is
  /// dropped.
  template <class Value>
  using continuation = std::function<void(or_failure<Value>)>;
  [[nodiscard]] os::subscription check_store(continuation<store_report> then);
  [[nodiscard]] os::subscription measure_usage(continuation<usage_by_tenant> then);
  [[nodiscard]] os::subscription find_idle(std::vector<std::string> tenants,
                                           continuation<std::vector<std::string>> then);
  /// Deletes some of the tenant's ended jobs, and goes on with the newest that are left.
  [[nodiscard]] os::subscription forget_jobs_of(std::string tenant, continuation<job_page> then);

  struct live_actor {
    std::string_view kind;
    std::string tenant;
    std::string label;
  };
  std::vector<live_actor> census() const;
  /// Of the actors above the tenants.
  const gauges& common_gauges() const;
  call_counts calls_at_shared_slots() const;

  /// The supervisor ran out of restarts. It has also stopped the loop.
  bool has_failed() const;

  void rehearse_failure(chaos_plan plan);
  /// Kills the oldest of the plan's victims, as a crash would. False if there is none.
  bool kill_one(const chaos_plan& plan);

  os::event_loop& loop;
  os::event_log& log;
  const job_store& jobs;  // All that changes it is for the store's actor.

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace bulkhead

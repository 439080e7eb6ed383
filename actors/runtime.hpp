#pragma once

#include <functional>
#include <memory>

#include "actors/chaos_plan.hpp"
#include "actors/tenant_group.hpp"
#include "base/event_log.hpp"
#include "base/event_loop.hpp"
#include "features/gateway/gateway.hpp"
#include "storage/job_store.hpp"
#include "storage/standby.hpp"

namespace bulkhead {

/// The actor tree, from its start to the end of its last actor. Nothing outside `actors/` sees CAF.
/// Use it on the loop's thread. What it is given must outlive it, and it must outlive its groups.
class runtime {
 public:
  /// Without a `successor`, queued jobs wait for the next server once this one has gone.
  runtime(os::event_loop& loop, os::event_log& log, job_store& jobs, const registry& grants,
          standby* successor);
  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;
  ~runtime();

  /// The group's actors run for as long as the caller holds it.
  std::shared_ptr<tenant_group> add_tenant(workspace place, bool drives_jobs = true);

  /// How many calls may work at once, over all tenants. `is_shared` keeps some for those with none.
  void set_capacity(std::size_t slots, bool is_shared);
  call_counts calls() const;

  bulkhead::gateway& gateway() const;

  /// Runs `look` on the store's thread, and `then` on the loop. Callers must bound how many are
  /// out.
  void inspect(std::function<json(job_store&)> look, std::function<void(or_failure<json>)> then);

  struct live_actor {
    actor_kind kind;
    std::string tenant;
    std::string label;
  };
  std::vector<live_actor> census() const;
  /// Those above the tenants.
  const actor_counts& common_actors() const;

  /// The supervisor ran out of restarts. It has also stopped the loop.
  bool has_failed() const;

  void unleash(chaos_plan plan);

  /// Kills the oldest live actor of that kind. False if there is none.
  bool kill_actor(actor_kind kind, const std::optional<std::string>& tenant = {});

  os::event_loop& loop;
  os::event_log& log;

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace bulkhead

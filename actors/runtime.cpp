#include "actors/runtime.hpp"

#include <algorithm>

#include "actors/actor_base.hpp"
#include "actors/chaos.hpp"
#include "actors/loop_scheduler.hpp"
#include "actors/spawn.hpp"

namespace bulkhead {
namespace {

/// Beyond one for each slot: for job actors, and for reading output.
constexpr std::size_t spare_workers = 32;

/// A job that was given its turn a moment ago should not have to wait for the next server.
void start_admitted_jobs(job_store& jobs, const workspace& place, services& shared) try {
  const pending_reads reads{pending_reads::brief_patience};
  for (const auto& [id, state] : jobs.live_jobs(place.tenant)) {
    if (state != job_state::running) continue;
    const auto folder = place.state.job(id);
    if (!folder.is_shared() && !folder.inspect().awaits_keeper()) continue;
    const auto now = jobs.find(id, reads).value();
    if (!now.is_readable) continue;
    jobs.runners()
        .of(now.job)
        .control(now.job,
                 {shared.loop, shared.watcher, shared.log, place.keeper, folder, true, [] {}})
        ->start_before_exit(now);
  }
} catch (const std::exception&) {
  // The jobs are on disk, and the next server tries again.
}

}  // namespace

struct runtime::state {
  state(os::event_loop& loop, os::event_log& log, job_store& jobs, const registry& grants,
        standby* successor)
      : jobs(jobs),
        successor(successor),
        config(loop),
        shared{loop, log, grants, os::file_watcher{loop}, os::worker_pool{spare_workers}} {}

  /// Unless another group has taken its place, its queued jobs wait, also when we have gone.
  void retire(const tenant_handle& group) {
    tenants.erase(group);
    const auto& name = group->place.tenant;
    const auto drives_them = [&](const tenant_handle& other) {
      return other->drives_jobs && other->place.tenant == name;
    };
    if (successor != nullptr && std::ranges::none_of(tenants, drives_them))
      successor->release(name);
  }

  job_store& jobs;
  standby* successor;
  loop_scheduler_config config;
  caf::actor_system system{config};
  services shared;
  std::set<tenant_handle> tenants;
  std::atomic<bool> supervisor_ended = false;
  child<supervisor_actor> supervisor;
  std::optional<chaos> mischief;
};

runtime::runtime(os::event_loop& loop, os::event_log& log, job_store& jobs, const registry& grants,
                 standby* successor)
    : loop(loop), log(log), state_(std::make_unique<state>(loop, log, jobs, grants, successor)) {
  auto on_end = make_permit([&running = *state_] {
    running.supervisor_ended = true;
    running.shared.loop.stop();
  });
  state_->supervisor =
      child{spawn_supervisor(state_->system, state_->shared, jobs, successor, std::move(on_end))};
}

runtime::~runtime() {
  state_->mischief.reset();
  state_->supervisor = {};
  // The store ends on its own thread, which the loop hears nothing of.
  while (state_->system.registry().running() > 0) {
    state_->shared.loop.run_ready();
    std::this_thread::sleep_for(std::chrono::microseconds{100});
  }
  // Finished work and cancelled timers hold actor handles, which must not outlive the system.
  state_->shared.workers.finish();
  state_->shared.loop.run_ready();
  for (const auto& tenant : state_->tenants) {
    if (tenant->drives_jobs) start_admitted_jobs(state_->jobs, tenant->place, state_->shared);
  }
  state_->jobs.runners().finish();
}

std::shared_ptr<tenant_group> runtime::add_tenant(workspace place, bool drives_jobs) {
  place.state.ring(place.tenant);  // The doorbell must exist to be watched.
  const auto tenant = std::make_shared<tenant_state>(state_->shared, std::move(place), drives_jobs);
  state_->tenants.insert(tenant);
  caf::anon_send(state_->supervisor.handle(), start_tenant{tenant});
  return {make_permit([&running = *state_, tenant] {
            caf::anon_send(running.supervisor.handle(), stop_tenant{tenant});
            // One that still drives its jobs is going with the runtime, which has a last use for
            // it.
            if (!tenant->drives_jobs) running.retire(tenant);
          }),
          tenant.get()};
}

void runtime::set_capacity(std::size_t slots, bool is_shared) {
  state_->shared.workers.set_max_threads(slots + spare_workers);
  if (is_shared) state_->shared.host_slots.set_capacity(slots);
}

gateway& runtime::gateway() const {
  return state_->shared.gateway;
}

call_counts runtime::calls() const {
  return state_->shared.host_slots.counts();
}

void runtime::inspect(std::function<json(job_store&)> look,
                      std::function<void(or_failure<json>)> then) {
  caf::anon_send(state_->supervisor.handle(), relay_inspection{{std::move(look)}, std::move(then)});
}

std::vector<runtime::live_actor> runtime::census() const {
  std::vector<live_actor> all;
  state_->shared.census.with([&](const auto& live) {
    for (const auto& [id, entry] : live) {
      all.push_back(
          {entry.kind, entry.tenant != nullptr ? entry.tenant->place.tenant : "", entry.label});
    }
  });
  return all;
}

const actor_counts& runtime::common_actors() const {
  return state_->shared.common_actors;
}

bool runtime::has_failed() const {
  return state_->supervisor_ended;
}

void runtime::unleash(chaos_plan plan) {
  if (plan.kills_per_second == 0) return;
  log.write("chaos_start", {{"rate", plan.kills_per_second}, {"seed", plan.seed}});
  state_->mischief.emplace(state_->shared, std::move(plan));
}

bool runtime::kill_actor(actor_kind kind, const std::optional<std::string>& tenant) {
  const auto candidates = state_->shared.live_actors({kind}, tenant);
  if (candidates.empty()) return false;
  kill(candidates.front());
  return true;
}

}  // namespace bulkhead

#include "actors/runtime.hpp"

#include "actors/actor_base.hpp"
#include "actors/chaos.hpp"
#include "actors/loop_scheduler.hpp"
#include "actors/spawn.hpp"

namespace bulkhead {
namespace {

/// Beyond one for each slot: for job actors, and for reading output.
constexpr std::size_t spare_workers = 32;

/// A job that was given its turn a moment ago should not have to wait for the next server.
void start_admitted_jobs(job_store& jobs, const workspace& place) try {
  for (const auto& [id, state] : jobs.live_jobs(place.tenant)) {
    const auto folder = place.state.job(id);
    if (state == job_state::running && folder.inspect().awaits_keeper() &&
        jobs.find(id).value().job.keeper_level <= os::keeper_level) {
      place.keeper.start_job(folder);
    }
  }
} catch (const std::exception&) {
  // The jobs are on disk, and the next server tries again.
}

void announce_seats(tenant_state& tenant) {
  // A budget that has yet to start reads the seats when it does.
  if (const auto budget = tenant.budget.get()) caf::anon_send(budget, seats_changed{});
}

}  // namespace

struct runtime::state {
  explicit state(const parts& given)
      : jobs(given.jobs),
        config(given.loop),
        shared{given.loop, given.log, os::file_watcher{given.loop},
               os::worker_pool{given.place.settings.limits.max_concurrent + spare_workers}},
        tenant{given.place, given.tools, given.drives_jobs,
               gate{given.place.settings.limits.max_waiters}} {}

  job_store& jobs;
  loop_scheduler_config config;
  caf::actor_system system{config};
  services shared;
  tenant_state tenant;
  std::atomic<bool> supervisor_ended = false;
  child<supervisor_actor> supervisor;
  std::optional<chaos> mischief;
};

runtime::runtime(const parts& given) : state_(std::make_unique<state>(given)) {
  given.place.state.ring(given.place.tenant);  // The doorbell must exist to be watched.
  auto on_end = make_permit([&running = *state_] {
    running.supervisor_ended = true;
    running.shared.loop.stop();
  });
  state_->supervisor = child{spawn_supervisor(state_->system, state_->shared, given.jobs,
                                              state_->tenant, std::move(on_end))};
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
  if (state_->tenant.drives_jobs) start_admitted_jobs(state_->jobs, state_->tenant.place);
}

std::shared_ptr<session_seat> runtime::open_session() {
  auto& tenant = state_->tenant;
  const auto seat = std::make_shared<session_seat>();
  tenant.seats.with([&](auto& seats) { seats.insert(seat); });
  announce_seats(tenant);
  return {make_permit([&tenant, seat] {
            tenant.seats.with([&](auto& seats) { seats.erase(seat); });
            announce_seats(tenant);
          }),
          seat.get()};
}

bool runtime::has_failed() const {
  return state_->supervisor_ended;
}

void runtime::unleash(chaos_plan plan) {
  state_->mischief.emplace(state_->shared, std::move(plan));
}

bool runtime::kill_actor(actor_kind kind) {
  const auto candidates = state_->shared.live_actors({kind});
  if (candidates.empty()) return false;
  kill(candidates.front());
  return true;
}

}  // namespace bulkhead

#include "actors/runtime.hpp"

#include <thread>

#include "actors/actor.hpp"
#include "actors/chaos.hpp"
#include "actors/loop_scheduler.hpp"
#include "actors/spawn.hpp"
#include "config/runner.hpp"

namespace bulkhead {
namespace {

/// Beyond one for each slot: for job actors, and for reading output.
constexpr std::size_t spare_workers = 32;

class loop_thread {
 public:
  loop_thread() = default;
  loop_thread(const loop_thread&) = delete;
  loop_thread& operator=(const loop_thread&) = delete;
  ~loop_thread() {
    stop();
    events.run_ready();
  }

  void stop() {
    if (!thread_.joinable()) return;
    events.post([this] { events.stop(); });
    thread_.join();
  }

  os::event_loop events;
  std::optional<actor_loop> for_tenants;  // A user may have few watchers, and the store needs none.

 private:
  std::thread thread_{[this] { events.run(); }};
};

/// Asks the store for a caller that is no actor.
template <class Request>
class store_question : actor {
 public:
  using handle = accepts<>;
  using continuation = runtime::continuation<typename Request::answer>;

  store_question(actor_context context, Request asked, std::weak_ptr<continuation> then)
      : actor(std::move(context), {}) {
    ask_store(std::move(asked), [this, then = std::move(then)](auto outcome) {
      quit();
      if (const auto wanted = then.lock()) (*wanted)(std::move(outcome));
    });
  }

  handle::behavior_type make_behavior() {
    return {[this](woken wake) { resume(wake); }};
  }
};

template <class Request>
os::subscription ask_from_outside(os::event_loop& loop, services& shared, Request asked,
                                  runtime::continuation<typename Request::answer> then) {
  auto wanted = std::make_shared<decltype(then)>(std::move(then));
  child sent{spawn_on<store_question<Request>>(loop, 0, shared, nullptr, std::move(asked),
                                               std::weak_ptr{wanted})};
  return std::make_shared<std::pair<decltype(wanted), decltype(sent)>>(std::move(wanted),
                                                                       std::move(sent));
}

/// A job that was given its turn a moment ago should not have to wait for the next server.
void start_admitted_jobs(job_store& jobs, const workspace& place, actor_loop& loop,
                         os::event_log& log) try {
  const pending_reads reads{pending_reads::brief_patience};
  for (const auto& [id, state] : jobs.live_jobs(place.tenant)) {
    if (state != job_state::running) continue;
    const auto folder = place.state.job(id);
    if (!folder.is_shared() && !folder.inspect().awaits_keeper()) continue;
    const auto now = jobs.find(id, reads).value();
    if (!now.is_readable) continue;
    jobs.runners()
        .of(now.job)
        .control(now.job, {loop.events, loop.watcher, log, place.keeper, folder, true, [] {}})
        ->start_before_exit(now);
  }
} catch (const std::exception&) {
  // The jobs are on disk, and the next server tries again.
}

}  // namespace

/// In the order of their dependence: a handle must not outlive the system.
struct runtime::state {
  state(os::event_loop& loop, os::event_log& log, job_store& jobs, standby* successor)
      : jobs(jobs),
        successor(successor),
        config(loop),
        own_loop{loop},
        shared{system, log, os::worker_pool{spare_workers}} {}

  os::event_loop& current_loop() {
    const auto other = std::ranges::find_if(
        other_loops, [](const auto& each) { return each.events.is_current(); });
    return other != other_loops.end() ? other->events : own_loop.events;
  }

  job_store& jobs;
  standby* const successor;
  loop_scheduler_config config;
  caf::actor_system system{config};
  actor_loop own_loop;
  std::list<loop_thread> other_loops;
  services shared;
  std::vector<provider_factory> providers;
  std::atomic<std::uint64_t> groups_added = 0;
  std::atomic<bool> shares_slots = false;
  bool has_supervisor_ended = false;
  os::subscription chaos;
};

runtime::runtime(os::event_loop& loop, os::event_log& log, job_store& jobs, standby* successor)
    : loop(loop),
      log(log),
      jobs(jobs),
      state_(std::make_unique<state>(loop, log, jobs, successor)) {
  auto& shared = state_->shared;
  shared.supervisor =
      spawn_supervisor(shared, loop, {state_->other_loops.emplace_back().events, jobs, successor});
  shared.supervisor->attach_functor([&running = *state_] {
    running.has_supervisor_ended = true;
    running.own_loop.events.stop();
  });
}

runtime::~runtime() {
  auto& shared = state_->shared;
  state_->chaos.reset();
  shared.slots.set_capacity(0);  // None may be on its way when the loops stop.
  kill(shared.supervisor.address());
  // Actors on other loops end there, which this one hears nothing of.
  while (state_->system.registry().running() > 0) {
    loop.run_ready();
    std::this_thread::sleep_for(std::chrono::microseconds{100});
  }
  // Finished work and cancelled timers hold actor handles.
  shared.workers.finish();
  loop.run_ready();
  for (const auto& [number, group] : shared.groups.copy()) {
    if (group.drives_jobs)
      start_admitted_jobs(state_->jobs, group.context->place, state_->own_loop, log);
  }
  state_->jobs.runners().finish();
  // No thread may outlive the services that it has used.
  for (auto& each : state_->other_loops) each.stop();
}

void runtime::add_provider(provider_factory make) {
  state_->providers.push_back(std::move(make));
}

void runtime::add_delegate(std::string_view kind, delegate_factory spawn) {
  state_->shared.delegates[kind] = std::move(spawn);
}

actor_loop& runtime::add_loop() {
  auto& added = state_->other_loops.emplace_back();
  return added.for_tenants.emplace(added.events);
}

std::shared_ptr<tenant_group> runtime::add_tenant(workspace place, const tenant_options& options) {
  place.state.ring(place.tenant);  // The doorbell must exist to be watched.
  const bool drives_jobs = options.drives_jobs && place.settings.profile.runs_commands;
  auto context = std::make_shared<const tenant_context>(
      ++state_->groups_added, options.loop != nullptr ? *options.loop : state_->own_loop,
      std::move(place), options.special_tools, state_->providers, state_->shares_slots);
  return start_group(state_->shared, std::move(context), drives_jobs, state_->successor);
}

void runtime::expect_calls(std::size_t slots) {
  state_->shared.workers.set_max_threads(slots + spare_workers);
}

void runtime::share_slots(std::size_t slots) {
  expect_calls(slots);
  state_->shares_slots = true;
  state_->shared.slots.set_capacity(slots);
}

os::subscription runtime::check_store(continuation<store_report> then) {
  return ask_from_outside(state_->current_loop(), state_->shared, report_store{"_health"},
                          std::move(then));
}

os::subscription runtime::measure_usage(continuation<usage_by_tenant> then) {
  return ask_from_outside(state_->current_loop(), state_->shared, report_usage{}, std::move(then));
}

os::subscription runtime::find_idle(std::vector<std::string> tenants,
                                    continuation<std::vector<std::string>> then) {
  return ask_from_outside(state_->current_loop(), state_->shared,
                          find_idle_tenants{std::move(tenants)}, std::move(then));
}

os::subscription runtime::forget_jobs_of(std::string tenant, continuation<job_page> then) {
  return ask_from_outside(state_->current_loop(), state_->shared, forget_jobs{std::move(tenant)},
                          std::move(then));
}

std::vector<runtime::live_actor> runtime::census() const {
  std::vector<live_actor> all;
  state_->shared.census.with([&](const auto& live) {
    for (const auto& [id, each] : live)
      all.push_back({each.kind, each.tenant != nullptr ? each.tenant->place.name : "", each.label});
  });
  return all;
}

const gauges& runtime::common_gauges() const {
  return state_->shared.gauges;
}

call_counts runtime::calls_at_shared_slots() const {
  return state_->shared.slots.counts();
}

bool runtime::has_failed() const {
  return state_->has_supervisor_ended;
}

void runtime::rehearse_failure(chaos_plan plan) {
  if (plan.kills_per_second == 0) return;
  log.write("chaos_start", {{"rate", plan.kills_per_second}, {"seed", plan.seed}});
  state_->chaos = start_chaos(std::move(plan), state_->shared, loop);
}

bool runtime::kill_one(const chaos_plan& plan) {
  const auto victims = victims_of(plan, state_->shared);
  if (!victims.empty()) kill(victims.front());
  return !victims.empty();
}

}  // namespace bulkhead

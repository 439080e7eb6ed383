#include <fmt/core.h>

#include <algorithm>

#include "actors/actor_base.hpp"
#include "actors/spawn.hpp"
#include "base/utf8.hpp"

namespace bulkhead {
namespace {

/// A disk that fails is an answer to give, not a reason to crash.
template <class Operation>
stored<std::invoke_result_t<Operation>> attempt(Operation operation) {
  try {
    return {operation()};
  } catch (const no_answer_yet&) {
    return {};
  } catch (const failure& refused) {
    return {refused};
  } catch (const std::exception& error) {  // Damaged data has many ways to throw.
    return {failure{error_class::storage_failed,
                    fmt::format("The state folder failed: {}. Check its disk.", error.what())}};
  }
}

class store : public actor_base<store_actor> {
 public:
  store(pointer self, services& shared, job_store& jobs, standby* successor)
      : actor_base(self, actor_kind::store, shared), jobs_(jobs), successor_(successor) {}

  behavior make_behavior() {
    return {
        [this](const add_job& asked) { return attempt([&] { return add(asked); }); },
        [this](const find_job& asked) { return attempt([&] { return find(asked); }); },
        [this](const list_jobs& asked) {
          return attempt([&] { return jobs_.list(asked.tenant, asked.query, asked.reads); });
        },
        [this](const advance_jobs& asked) { return attempt([&] { return advance(asked); }); },
        [this](const report_store& asked) {
          return attempt([&] { return jobs_.report(asked.tenant); });
        },
        [this](const inspect_store& asked) { return attempt([&] { return asked.look(jobs_); }); },
    };
  }

 private:
  job add(const add_job& asked) {
    auto added = asked.command
                     ? jobs_.submit(asked.record, *asked.command, asked.limits, asked.reads)
                     : jobs_.adopt(asked.record, asked.limits);
    asked.ticket->note_committed(added.id);
    // Before the caller hears of the job. One for a remote runner has yet to be submitted.
    if (added.state == job_state::queued || (added.placement && !added.has_ended()))
      provide_for_queue(added.tenant, asked.limits);
    return added;
  }

  job_snapshot find(const find_job& asked) {
    auto found = jobs_.find(asked.id, asked.reads);
    if (found && found->job.tenant == asked.tenant) return std::move(*found);
    throw failure{
        error_class::not_found,
        fmt::format("There is no job {} in this workspace. It may have expired, or belong to a "
                    "server with another root or sandbox setting. job_list shows those there are.",
                    in_quotes(asked.id))};
  }

  job_agenda advance(const advance_jobs& asked) {
    job_agenda agenda;
    if (asked.catch_up) jobs_.catch_up(asked.tenant);
    if (asked.limits) {
      agenda.next_expiry = jobs_.expire(asked.tenant, *asked.limits);
      jobs_.admit(asked.tenant, *asked.limits);
    }
    agenda.live = jobs_.live_jobs(asked.tenant);
    const auto is_queued = [](const live_job& each) { return each.state == job_state::queued; };
    if (asked.limits && std::ranges::any_of(agenda.live, is_queued))
      provide_for_queue(asked.tenant, *asked.limits);
    // Not sooner, since a job that has just had its turn may have no keeper yet.
    if (successor_ != nullptr && agenda.live.empty()) successor_->release(asked.tenant);
    return agenda;
  }

  /// If that fails we still serve the queue ourselves, and try again when it next changes.
  void provide_for_queue(const std::string& tenant, const job_settings& limits) try {
    if (successor_ != nullptr) successor_->cover(tenant, limits);
  } catch (const std::system_error& error) {
    shared().log.write("queue_trouble", {{"tenant", tenant},
                                         {"cause", fmt::format("no standby: {}", error.what())}});
  }

  job_store& jobs_;
  standby* successor_;
};

}  // namespace

store_actor spawn_store(caf::actor_system& system, services& shared, job_store& jobs,
                        standby* successor) {
  return spawn_actor<store, caf::detached>(system, std::ref(shared), std::ref(jobs), successor);
}

}  // namespace bulkhead

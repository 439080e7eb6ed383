#include <sys/inotify.h>

#include "actors/actor_base.hpp"
#include "actors/spawn.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds first_retry{20};
constexpr milliseconds longest_retry{2000};
constexpr int max_start_attempts = 3;

bool has_news(const await_change& waiter, const job& now) {
  const auto& seen = waiter.seen;
  return now.state != seen.state || now.started_at != seen.started_at ||
         now.is_settled() != seen.is_settled() ||
         (waiter.follows_output && now.output_bytes != seen.output_bytes);
}

/// Holds no fact of its own. Whatever happens, it looks at the job afresh and does what that calls
/// for, so a restarted actor, a restarted server and a second server all behave alike.
class job_watcher : public actor_base<job_actor> {
 public:
  job_watcher(pointer self, const tenant_handle& tenant, std::string id)
      : actor_base(self, actor_kind::job, tenant, id),
        tenant_(*tenant),
        id_(std::move(id)),
        folder_(tenant->place.state.job(id_)) {}

  behavior make_behavior() {
    look();
    return {
        [this](await_change& waiter) {
          cancel_wanted_ |= waiter.cancels;
          std::erase_if(waiters_, [](const auto& each) { return each.caller.expired(); });
          waiters_.push_back(std::move(waiter));
          look();
        },
        [this](look_again) { look(); },
        [](const resume& wake) { wake.step(); },
    };
  }

 private:
  void look() {
    look_wanted_ = busy_;
    if (std::exchange(busy_, true)) return;
    ask_store<observed_job>(find_job{tenant_.place.tenant, id_},
                            [this](or_failure<observed_job> outcome) {
                              busy_ = false;
                              try {
                                react(value_or_throw(std::move(outcome)));
                              } catch (const failure& failed) {
                                if (failed.kind == error_class::not_found) return self()->quit();
                                look_later();
                              } catch (const std::system_error&) {
                                look_later();
                              }
                              if (look_wanted_ && !busy_) look();
                            });
  }

  /// For the few states whose end nothing announces, such as a full disk.
  void look_later() {
    retry_ = after(retry_delay_, [this] { look(); });
    retry_delay_ = std::min(retry_delay_ * 2, longest_retry);
  }

  void react(const observed_job& now) {
    const auto& [record, evidence, is_recorded, is_readable] = now;
    if (!is_readable) return look_later();
    std::erase_if(waiters_, [&now](const auto& each) {
      return each.caller.expired() || has_news(each, now.job);
    });
    log_changes(record);
    if (!is_recorded) look_later();
    if (record.is_settled()) {
      if (is_recorded) self()->quit();
      return;
    }
    watch_folder(evidence);
    if (evidence.keeper_alive) {
      watch_keeper(evidence);
      if (cancel_wanted_ && evidence.claimed) send_cancel();
    } else if (cancel_wanted_) {
      cancel_before_start();
    } else if (record.state == job_state::running && tenant_.drives_jobs &&
               record.keeper_level <= os::keeper_level) {
      start_keeper();
    }
  }

  void watch_folder(const os::job_evidence& evidence) {
    const bool output_wanted = std::any_of(waiters_.begin(), waiters_.end(),
                                           [](const auto& each) { return each.follows_output; });
    // The start marker is created and the exit record renamed. Output wakes us only on request.
    std::uint32_t events = IN_MOVED_TO;
    if (!evidence.claimed) events |= IN_CREATE;
    if (output_wanted) events |= IN_MODIFY;
    if (events == watched_events_) return;
    try {
      folder_watch_ = on_change(folder_.path(), events, [this] { look(); });
    } catch (const std::system_error&) {
      return look_later();  // Editors often use up the user's inotify watches.
    }
    look_wanted_ |= (events & ~watched_events_) != 0;  // For what happened before we listened.
    watched_events_ = events;
  }

  void watch_keeper(const os::job_evidence& evidence) {
    if (keeper_watch_) return;
    auto keeper = evidence.marker ? os::open_process(evidence.marker->keeper) : os::descriptor{};
    if (!keeper) return look_later();
    keeper_watch_ = when_readable(std::move(keeper), [this] {
      keeper_watch_.reset();
      look();
    });
  }

  /// A job that cannot start fails, unless all it lacks is room on the disk: then it waits.
  void start_keeper() {
    act([&keeper = tenant_.place.keeper, folder = folder_, attempts = start_attempts_] {
      std::string error = "its keeper died";
      try {
        keeper.start_job(folder);
      } catch (const failure& refused) {
        if (refused.kind == error_class::storage_failed) throw;
        error = refused.message;
      }
      if (!folder.inspect().awaits_keeper()) return;
      if (++*attempts < max_start_attempts) throw failure{error_class::spawn_failed, error};
      folder.forestall(
          {.ending = os::ending::spawn_failed, .error = error, .ended_at = wall_clock_now()});
    });
  }

  void cancel_before_start() {
    act([folder = folder_] {
      folder.forestall({.ending = os::ending::cancelled, .ended_at = wall_clock_now()});
    });
  }

  void send_cancel() {
    cancel_wanted_ = false;  // Whoever waits for the end asks again with each change.
    act([folder = folder_] { folder.send_to_keeper(os::record{"cancel"}); });
  }

  /// Does something to the job, then looks at what came of it.
  void act(std::function<void()> work) {
    busy_ = true;
    offload(std::move(work), [this](const std::exception_ptr& thrown) {
      busy_ = false;
      thrown ? look_later() : look();
    });
  }

  void log_changes(const job& record) {
    if (std::exchange(logged_state_, record.state) == record.state) return;
    json fields{{"tenant", record.tenant}, {"job_id", id_}, {"state", name_of(record.state)}};
    set_if_present(fields, "exit_code", record.exit_code);
    if (record.signal) fields["signal"] = signal_name(*record.signal);
    shared().log.write("job_state", fields);
  }

  tenant_state& tenant_;
  const std::string id_;
  const os::job_folder folder_;
  std::vector<await_change> waiters_;
  bool cancel_wanted_ = false;

  bool busy_ = false;         // Looking or acting.
  bool look_wanted_ = false;  // Something changed meanwhile.
  std::uint32_t watched_events_ = 0;
  os::subscription folder_watch_;
  os::subscription keeper_watch_;
  os::subscription retry_;
  milliseconds retry_delay_ = first_retry;
  std::shared_ptr<int> start_attempts_ = std::make_shared<int>(0);  // Counted by the worker.
  std::optional<job_state> logged_state_;
};

}  // namespace

job_actor spawn_job(caf::actor_system& system, tenant_state& tenant, std::string id) {
  return spawn_actor<job_watcher>(system, tenant.shared_from_this(), std::move(id));
}

}  // namespace bulkhead

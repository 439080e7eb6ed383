#include "actors/actor_base.hpp"
#include "actors/spawn.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds first_retry{20};
constexpr milliseconds longest_retry{2000};

bool has_news(const await_change& waiter, const job& now) {
  const auto& seen = waiter.seen;
  return now.state != seen.state || now.started_at != seen.started_at ||
         now.is_settled() != seen.is_settled() || now.placement != seen.placement ||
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
    ask_store<job_snapshot>(find_job{tenant_.place.tenant, id_},
                            [this](or_failure<job_snapshot> outcome) {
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

  void react(const job_snapshot& now) {
    const auto& record = now.job;
    if (!now.is_readable) {
      if (cancel_wanted_ && !has_cancelled_unseen_) return cancel_unseen(record);
      return look_later();
    }
    has_cancelled_unseen_ = false;
    std::erase_if(waiters_, [&](const auto& each) {
      return each.caller.expired() || has_news(each, record);
    });
    log_changes(record);
    if (!now.is_recorded) look_later();
    if (record.is_settled()) {
      if (now.is_recorded) self()->quit();
      return;
    }
    const auto coverage = control_of(record).watch(now, attention_wanted());
    if (coverage == job_control::coverage::partial) look_later();
    look_wanted_ |= coverage == job_control::coverage::from_now;
    if (cancel_wanted_) {
      cancel(record);
    } else if (now.evidence.awaits_keeper() && now.has_turn && tenant_.drives_jobs) {
      act(control_->start());
    }
  }

  void cancel(const job& record) {
    cancel_wanted_ = false;  // Whoever waits for the end asks again with each change.
    act(control_of(record).cancel(), [this] { cancel_wanted_ = true; });
  }

  /// The wish stays, to be carried out in full once the folder can be read.
  void cancel_unseen(const job& record) {
    has_cancelled_unseen_ = true;
    act(control_of(record).cancel_unseen(), [this] { has_cancelled_unseen_ = false; });
  }

  job_control& control_of(const job& record) {
    if (control_) return *control_;
    std::function<void()> wake;
    wakes_ = subscribe([this] { look(); },
                       [&wake](step given) {
                         wake = std::move(given);
                         return nullptr;
                       });
    auto& common = shared();
    control_ = tenant_.place.settings.runner_kinds.of(record).control(
        record, {common.loop, common.watcher, common.log, tenant_.place.keeper, folder_,
                 tenant_.drives_jobs, std::move(wake)});
    return *control_;
  }

  job_control::attention attention_wanted() const {
    if (waiters_.empty()) return job_control::attention::none;
    const bool follows_output = std::any_of(waiters_.begin(), waiters_.end(),
                                            [](const auto& each) { return each.follows_output; });
    return follows_output ? job_control::attention::on_output : job_control::attention::on_state;
  }

  /// Does something to the job, then looks at what came of it.
  void act(
      job_control::work work, step on_failure = [] {}) {
    const auto finish = [this,
                         on_failure = std::move(on_failure)](const std::exception_ptr& thrown) {
      busy_ = false;
      if (!thrown) return look();
      on_failure();
      look_later();
    };
    busy_ = true;
    try {
      offload(std::move(work), finish);
    } catch (const std::system_error&) {  // No thread could be had.
      finish(std::current_exception());
    }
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
  bool has_cancelled_unseen_ = false;

  bool busy_ = false;         // Looking or acting.
  bool look_wanted_ = false;  // Something changed meanwhile.
  os::subscription wakes_;
  std::unique_ptr<job_control> control_;
  os::subscription retry_;
  milliseconds retry_delay_ = first_retry;
  std::optional<job_state> logged_state_;
};

}  // namespace

job_actor spawn_job(caf::actor_system& system, tenant_state& tenant, std::string id) {
  return spawn_actor<job_watcher>(system, tenant.shared_from_this(), std::move(id));
}

}  // namespace bulkhead

#include "actors/actor.hpp"
#include "actors/spawn.hpp"
#include "config/runner.hpp"
#include "tools/shell/host_question.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds first_retry{20};
constexpr milliseconds longest_retry{2000};

bool has_news(const await_change& waiter, const job& now) {
  const auto& seen = waiter.seen;
  return now.state != seen.state || now.started_at != seen.started_at ||
         now.is_settled() != seen.is_settled() || now.placement != seen.placement ||
         now.seen.awaited_host != seen.seen.awaited_host ||
         (waiter.follows_output && now.output_bytes != seen.output_bytes);
}

/// Holds no fact of its own. Whatever happens, it looks at the job afresh and does what that calls
/// for, so a restarted actor, a restarted server and a second server all behave alike.
class job_watcher : actor {
 public:
  using handle = job_actor;

  job_watcher(actor_context context, router_actor router, const std::string& id, bool may_start)
      : actor(std::move(context), kinds::job.name, id),
        router_(std::move(router)),
        id_(id),
        may_start_(may_start) {}

  handle::behavior_type make_behavior() {
    look();
    on_down([this](const caf::down_msg& down) { waiters_.erase(down.source); });
    return {
        [this](await_change& asked) {
          cancel_wanted_ |= asked.cancels;
          const auto caller = asked.caller;
          if (waiters_.insert_or_assign(caller, std::move(asked)).second) monitor(caller);
          look();
        },
        [this](look_again) { look(); },
        [this](woken wake) { resume(wake); },
    };
  }

 private:
  void look() {
    look_wanted_ = busy_;
    if (std::exchange(busy_, true)) return;
    ask_store(find_job{tenant()->place.tenant, id_}, [this](or_failure<job_snapshot> outcome) {
      busy_ = false;
      try {
        react(value_or_throw(std::move(outcome)));
      } catch (const failure& failed) {
        if (failed.kind == error_class::not_found) return quit();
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
      if (!has_news(each.second, record)) return false;
      demonitor(each.first);
      return true;
    });
    log_changes(record);
    ask_about(record.seen.awaited_host);
    if (!now.is_recorded) look_later();
    if (record.is_settled()) {
      if (now.is_recorded) quit();
      return;
    }
    const auto coverage = control_of(record).watch(now, attention_wanted());
    if (coverage == job_control::coverage::partial) look_later();
    look_wanted_ |= coverage == job_control::coverage::from_now;
    if (cancel_wanted_) {
      cancel(record);
    } else if (now.evidence.awaits_keeper() && now.has_turn && may_start_) {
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
    auto [interest, wake] = make_waker([this] { look(); });
    wakes_ = std::move(interest);
    const auto& place = tenant()->place;
    control_ = place.settings.runner_kinds.of(record).control(
        record, {loop(), tenant()->loop.watcher, shared().log, place.keeper, place.state.job(id_),
                 may_start_, std::move(wake)});
    return *control_;
  }

  job_control::attention attention_wanted() const {
    if (waiters_.empty()) return job_control::attention::none;
    const bool follows_output =
        std::ranges::any_of(waiters_, [](const auto& each) { return each.second.follows_output; });
    return follows_output ? job_control::attention::on_output : job_control::attention::on_state;
  }

  /// Does something to the job, then looks at what came of it.
  void act(
      job_control::work work, step on_failure = [] {}) {
    busy_ = true;
    offload(std::move(work),
            [this, on_failure = std::move(on_failure)](const std::exception_ptr& thrown) {
              busy_ = false;
              if (!thrown) return look();
              on_failure();
              look_later();
            });
  }

  /// Whether or not a call waits for the job.
  void ask_about(const std::string& awaited) {
    if (std::exchange(asked_host_, awaited) == awaited || awaited.empty()) return;
    std::ignore = offer(router_, user_asked{{}, question_about_host(awaited, tenant()->place)});
  }

  void log_changes(const job& record) {
    if (std::exchange(logged_state_, record.state) == record.state) return;
    json fields{
        {"tenant", tenant()->place.name}, {"job_id", id_}, {"state", name_of(record.state)}};
    set_if_present(fields, "exit_code", record.exit_code);
    if (record.signal) fields["signal"] = signal_name(*record.signal);
    shared().log.write("job_state", fields);
  }

  const router_actor router_;
  const std::string id_;
  const bool may_start_;
  std::map<caf::actor_addr, await_change> waiters_;
  bool cancel_wanted_ = false;
  bool has_cancelled_unseen_ = false;

  bool busy_ = false;         // Looking or acting.
  bool look_wanted_ = false;  // Something changed meanwhile.
  os::subscription wakes_;
  std::unique_ptr<job_control> control_;
  os::subscription retry_;
  milliseconds retry_delay_ = first_retry;
  std::optional<job_state> logged_state_;
  std::string asked_host_;
};

}  // namespace

job_actor spawn_job(services& shared, const tenant_ptr& tenant, router_actor router, std::string id,
                    bool may_start) {
  return spawn<job_watcher>(shared, tenant, std::move(router), std::move(id), may_start);
}

}  // namespace bulkhead

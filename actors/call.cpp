#include <fmt/core.h>

#include <system_error>

#include "actors/actor_base.hpp"
#include "actors/spawn.hpp"
#include "tools/masked_reply.hpp"

namespace bulkhead {
namespace {

/// Beyond a plan's own time limit: only a stalled disk makes a call take this much longer.
constexpr milliseconds stall_margin{3000};
constexpr milliseconds progress_interval{1000};
constexpr milliseconds store_report_patience{500};

/// Wherever it is dropped, the turn is given back on the loop.
permit for_any_thread(permit turn, tenant_handle tenant) {
  return make_permit([turn = std::move(turn), tenant = std::move(tenant)]() mutable {
    tenant->shared.loop.post([turn = std::move(turn), tenant]() mutable { turn.reset(); });
  });
}

class running_call final : public actor_base<call_actor>, call {
 public:
  running_call(pointer self, const tenant_handle& tenant, budget_actor budget,
               std::shared_ptr<call_ticket> ticket, call_plan plan)
      : actor_base(self, actor_kind::call, tenant, ticket->tool()),
        tenant_(*tenant),
        budget_(std::move(budget)),
        ticket_(std::move(ticket)),
        plan_(std::move(plan)),
        on_stop_(ticket_->stop(), waker([this] { give_up(); })) {}

  ~running_call() {
    work_stop_.request_stop();
    if (plan_.needs_slot && !started_) caf::anon_send(budget_, leave_queue{self()->id()});
    if (awaits_turn_) tenant_.turns.withdraw(last_turn_->subject, self()->id());
  }

  behavior make_behavior() {
    if (ticket_->wants_progress()) report_progress_later();
    if (plan_.needs_slot) {
      deadline_ = after(limits().max_queue, [this] {
        throw overloaded(
            fmt::format("Not started: no slot came free in {} ms.", limits().max_queue.count()));
      });
    } else {
      guarded([this] { start(); });
    }
    return {
        [this](slot_granted& granted) {
          slot_ = std::move(granted);
          guarded([this] { start(); });
        },
        [this](slot_refused) {
          finish(
              {.error = overloaded(fmt::format("Not started: {} calls are running and {} waiting.",
                                               limits().max_concurrent, limits().mailbox))});
        },
        [this](const resume& wake) { guarded(wake.step); },
    };
  }

 private:
  struct job_watch {
    std::string id;
    job_wait wait;
    continuation<job> then;
    bool is_over = false;
    bool is_looking = false;
    os::subscription timer;
  };

  const limit_settings& limits() const { return tenant_.place.settings.limits; }

  void start() {
    if (ticket_->stop().stop_requested()) give_up();
    started_ = true;
    ticket_->note_started();
    const auto limit = plan_.time_limit + stall_margin;
    deadline_ = after(limit, [this, limit] {
      if (last_turn_) throw too_slow_at_logs();
      throw failure{error_class::tool_timeout,
                    fmt::format("The call did not finish in {} and was stopped; a disk may be "
                                "stalled. It may have taken effect.",
                                readable(limit))};
    });
    plan_.run(*this);
  }

  failure too_slow_at_logs() const {
    const std::string cause =
        awaits_turn_
            ? "Too many other calls are reading logs."
            : "The search of the log was stopped: its pattern is too costly, or a disk is stalled.";
    if (last_turn_->follows_effect)
      return {error_class::tool_timeout, cause + " What this call started or typed stands."};
    return awaits_turn_ ? overloaded(cause) : failure{error_class::tool_timeout, cause};
  }

  /// A client that cancelled is sent no answer, so this is worded for the other reason to stop.
  [[noreturn]] void give_up() const {
    throw failure{error_class::tool_timeout,
                  started_ ? "The server shut down before this call finished, and it may have "
                             "taken effect in part. A short command is killed; jobs go on."
                           : "The server shut down before this call started."};
  }

  /// Any other exception is a bug, and crashes the actor.
  void guarded(const step& next) {
    try {
      next();
    } catch (const failure& failed) {
      finish({.error = failed});
    } catch (const std::system_error& error) {
      finish({.error = failure{error_class::io_failed, error.what()}});
    }
  }

  void report_progress_later() {
    progress_ = after(progress_interval, [this] { report_progress(); });
  }

  void report_progress() {
    const auto elapsed = elapsed_since(created_at_);
    reported_ = std::max(elapsed, reported_ + milliseconds{1});  // It must rise.
    ticket_->report_progress(
        {{"progress", reported_.count()},
         {"message", step_.empty() ? "In progress for " + readable(elapsed) : step_}});
    report_progress_later();
  }

  template <class Value, class Request>
  void ask(Request request, continuation<or_failure<Value>> then) {
    ask_store<Value>(std::move(request), [this, then = std::move(then)](or_failure<Value> outcome) {
      guarded([&] { then(std::move(outcome)); });
    });
  }

  template <class Value>
  static continuation<or_failure<Value>> unless_failed(continuation<Value> then) {
    return [then = std::move(then)](or_failure<Value> outcome) {
      then(value_or_throw(std::move(outcome)));
    };
  }

  // What the tool can ask for.

  void finish(tool_result result) override {
    // Given back first, so that the client's next request finds them free.
    slot_.reset();
    waiter_.reset();
    watch_.reset();
    if (skipped_wait_) result.add_note("did not wait: too many calls are waiting on jobs");
    mask_reply(result, tenant_.place.secrets);
    ticket_->answer(std::move(result));
    self()->quit();
  }

  void run_blocking(std::function<void(std::stop_token)> work, step then) override {
    actor_core::offload([work = std::move(work), stop = work_stop_.get_token(),
                         turn = std::exchange(turn_, {})] { work(stop); },
                        [then = std::move(then)](const std::exception_ptr& thrown) {
                          if (thrown) std::rethrow_exception(thrown);
                          then();
                        },
                        work_stop_.get_token());
  }

  void take_turn(turn_request wanted, step then) override {
    if (slot_) return then();
    become_waiter(wanted.follows_effect);
    last_turn_ = std::move(wanted);
    awaits_turn_ = true;
    const auto taken = std::make_shared<permit>();
    const auto wake = waker([this, taken, then = std::move(then)] {
      awaits_turn_ = false;
      turn_ = std::exchange(*taken, {});
      then();
    });
    tenant_.turns.request(last_turn_->subject, self()->id(),
                          [&tenant = tenant_, taken, wake](permit turn) {
                            *taken = for_any_thread(std::move(turn), tenant.shared_from_this());
                            wake();
                          });
  }

  /// False if there is no place and the call has had its effect. If it has not, it is refused.
  bool become_waiter(bool follows_effect) {
    if (!waiter_) waiter_ = tenant_.waiters.try_enter();
    if (!waiter_ && !follows_effect)
      throw overloaded(fmt::format("{} calls are waiting on jobs already.", limits().max_waiters));
    return waiter_ != nullptr;
  }

  void submit_job(job record, or_failure<launch> command, continuation<job> then) override {
    ask<job>(add_job{std::move(record), std::move(command), tenant_.place.settings.jobs, ticket_},
             unless_failed(std::move(then)));
  }

  void adopt_job(job record, continuation<or_failure<job>> then) override {
    ask<job>(add_job{std::move(record), {}, tenant_.place.settings.jobs, ticket_}, std::move(then));
  }

  void relay(relay_order order) override {
    progress_.reset();  // The upstream reports its own.
    waiter_ = tenant_.waiters.try_enter();
    if (!waiter_)
      throw overloaded(
          fmt::format("Not started: {} calls are waiting already.", limits().max_waiters));
    // If the upstream lets go with no answer, so do we, and the ticket reports the crash.
    self()->send(budget_, relay_call{std::move(order), ticket_, work_stop_.get_token(),
                                     make_permit(waker([this] { self()->quit(); }))});
  }

  void describe_progress(std::string now) override {
    if (now == step_ || !ticket_->wants_progress()) return;
    step_ = std::move(now);
    report_progress();
  }

  void pause(milliseconds time, step then) override { pause_ = after(time, std::move(then)); }

  void list_jobs(job_query query, continuation<job_page> then) override {
    ask<job_page>(bulkhead::list_jobs{tenant_.place.tenant, query}, unless_failed(std::move(then)));
  }

  void report_runtime(continuation<runtime_report> then) override {
    const auto report = [this, then = std::move(then)](std::optional<store_report> store) {
      then({.calls = tenant_.calls(),
            .job_waiters = tenant_.waiters.taken(),
            .store = store,
            .live_actors = tenant_.actors.live + shared().common_actors.live,
            .restarts = tenant_.actors.restarts + shared().common_actors.restarts,
            .chaos_kills = tenant_.actors.chaos_kills + shared().common_actors.chaos_kills,
            .dropped_log_lines = shared().log.dropped_lines(),
            .uptime = elapsed_since(shared().started_at)});
    };
    deadline_ = after(store_report_patience, [report] { report(std::nullopt); });
    ask<store_report>(report_store{tenant_.place.tenant}, [report](const auto& outcome) {
      const auto* store = std::get_if<store_report>(&outcome);
      report(store != nullptr ? std::optional{*store} : std::nullopt);
    });
  }

  void await_job(std::string id, job_wait wait, continuation<job> then) override {
    const bool is_over = wait.patience.count() <= 0;
    watch_ = std::make_shared<job_watch>(
        job_watch{std::move(id), std::move(wait), std::move(then), is_over});
    look_at_job();
  }

  // Waiting for a job: look, and if it is not yet as wanted, have its actor say when to look again.

  void look_at_job() {
    if (std::exchange(watch_->is_looking, true)) return;
    ask<job_snapshot>(find_job{tenant_.place.tenant, watch_->id},
                      unless_failed<job_snapshot>([this](job_snapshot found) {
                        watch_->is_looking = false;
                        if (!watch_->is_over && !watch_->wait.until(found.job)) {
                          return await_change_from(std::move(found.job));
                        }
                        const auto then = std::move(std::exchange(watch_, {})->then);
                        then(std::move(found.job));
                      }));
  }

  void await_change_from(job seen) {
    if (!watch_->timer) begin_waiting();
    const std::weak_ptr<void> caller = watch_;
    auto wake_up = make_permit(waker([this, caller] {
      if (!caller.expired()) look_at_job();
    }));
    self()->send(budget_, await_change{std::move(seen), watch_->wait.follows_output,
                                       watch_->wait.cancels, std::move(wake_up), caller});
  }

  void begin_waiting() {
    if (watch_->wait.is_open_ended) {
      slot_.reset();
      if (!become_waiter(watch_->wait.follows_effect)) {
        watch_->wait.patience = {};
        skipped_wait_ = true;
      }
    }
    watch_->timer = after(watch_->wait.patience, [this] {
      watch_->is_over = true;
      look_at_job();
    });
  }

  tenant_state& tenant_;
  budget_actor budget_;
  std::shared_ptr<call_ticket> ticket_;
  call_plan plan_;
  const steady_clock::time_point created_at_ = steady_clock::now();
  std::string step_;
  milliseconds reported_{0};
  bool started_ = false;
  bool skipped_wait_ = false;
  std::optional<slot_granted> slot_;
  std::optional<turn_request> last_turn_;
  bool awaits_turn_ = false;
  permit turn_;    // The work takes it along, so it is held until that has really stopped.
  permit waiter_;  // Kept between waits, so that a call is not refused halfway.
  std::shared_ptr<job_watch> watch_;
  os::subscription deadline_;
  os::subscription pause_;
  os::subscription progress_;
  std::stop_source work_stop_;
  std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace

call_actor spawn_call(caf::actor_system& system, tenant_state& tenant, budget_actor budget,
                      std::shared_ptr<call_ticket> ticket, call_plan plan) {
  return spawn_actor<running_call>(system, tenant.shared_from_this(), std::move(budget),
                                   std::move(ticket), std::move(plan));
}

}  // namespace bulkhead

#include <fmt/core.h>

#include <map>
#include <set>
#include <system_error>

#include "actors/actor.hpp"
#include "actors/spawn.hpp"
#include "base/subordinate_ids.hpp"
#include "tools/masked_reply.hpp"
#include "tools/shell/host_question.hpp"

namespace bulkhead {
namespace {

/// Beyond a plan's own time limit: only a stalled disk makes a call take this much longer.
constexpr milliseconds stall_margin{3000};
constexpr milliseconds progress_interval{1000};
constexpr milliseconds store_report_patience{500};

/// Of each kind that can be offered work, in that group and above the tenants.
std::map<std::string_view, mailbox_load> deepest_mailboxes(services& shared, std::uint64_t group) {
  std::map<std::string_view, mailbox_load> deepest;
  shared.census.with([&](const auto& live) {
    for (const auto each : {std::uint64_t{0}, group}) {
      const auto end = live.lower_bound({each + 1, 0});
      for (auto next = live.lower_bound({each, 0}); next != end; ++next) {
        const auto& actor = next->second;
        const auto load = actor.box->load();
        if (load.capacity == 0) continue;
        const bool is_ours =
            std::ranges::count(kinds::supervised, actor.kind, &actor_kind::name) > 0;
        const auto kind = is_ours ? actor.kind : "delegate";
        if (load.depth >= deepest[kind].depth) deepest[kind] = load;
      }
    }
  });
  return deepest;
}

class running_call final : actor, call {
 public:
  using handle = call_actor;

  running_call(actor_context context, call_parts parts)
      : actor(std::move(context), kinds::call.name, std::move(parts.name)),
        budget_(std::move(parts.budget)),
        ticket_(std::move(parts.ticket)),
        plan_(std::move(parts.plan)) {}

  ~running_call() {
    work_stop_.request_stop();
    if (plan_.needs_slot && !started_) notify(budget_, leave_queue{address().id()});
    if (on_turn_) notify(budget_, leave_queue{address().id(), last_turn_->subject});
  }

  handle::behavior_type make_behavior() {
    if (ticket_->wants_progress) report_progress_later();
    if (plan_.needs_slot) {
      deadline_ = after(limits().max_queue, [this] {
        throw overloaded(
            fmt::format("Not started: no slot came free in {} ms.", limits().max_queue.count()));
      });
    } else {
      notify(own<handle>(), slot_granted{});  // As a message, so that a stop can come first.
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
        [this](wait_answered& answer) {
          waiter_ = std::move(answer.place);
          guarded(std::exchange(on_wait_answered_, {}));
        },
        [this](turn_granted& granted) {
          turn_ = std::move(granted.turn);
          guarded(std::exchange(on_turn_, {}));
        },
        [this](stop_call) { finish({.error = started_ ? stopped() : stopped_before_start()}); },
        [this](woken wake) { guarded([&] { resume(wake); }); },
    };
  }

 private:
  struct job_watch {
    std::vector<std::string> ids;
    job_wait wait;
    continuation<std::vector<job>> then;
    bool is_over = false;
    bool is_looking = false;
    os::subscription timer;
    std::vector<job> seen;          // In the look that is under way.
    std::set<std::string> awaited;  // Their actors have yet to wake us.
  };

  const workspace& place() const { return tenant()->place; }
  const limit_settings& limits() const { return place().settings.limits; }

  void start() {
    started_ = true;
    ticket_->note_started();
    started_at_ = steady_clock::now();
    set_deadline();
    plan_.run(*this);
  }

  void set_deadline() {
    const auto limit = plan_.time_limit + stall_margin;
    deadline_ = after(limit - elapsed_since(started_at_), [this, limit] {
      if (last_turn_) throw too_slow_at_logs();
      throw failure{error_class::tool_timeout,
                    fmt::format("The call did not finish in {} and was stopped; a disk may be "
                                "stalled. It may have taken effect.",
                                readable(limit))};
    });
  }

  failure too_slow_at_logs() const {
    const std::string cause =
        on_turn_
            ? "Too many other calls are reading logs."
            : "The search of the log was stopped: its pattern is too costly, or a disk is stalled.";
    if (last_turn_->follows_effect)
      return {error_class::tool_timeout, cause + " What this call started or typed stands."};
    return on_turn_ ? overloaded(cause) : failure{error_class::tool_timeout, cause};
  }

  failure stopped() const {
    return {
        error_class::tool_timeout,
        place().settings.is_tenant
            ? "The server shut down or removed this tenant before this call finished, and it may "
              "have taken effect in part. A short command is killed."
            : "The server shut down before this call finished, and it may have taken effect in "
              "part. A short command is killed; jobs go on."};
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
    progress_ = after(progress_interval, [this] { send_progress(); });
  }

  void send_progress() {
    const auto elapsed = elapsed_since(created_at_);
    reported_ = std::max(elapsed, reported_ + milliseconds{1});  // It must rise.
    report_progress(*ticket_,
                    {{"progress", reported_.count()},
                     {"message", step_.empty() ? "In progress for " + readable(elapsed) : step_}});
    report_progress_later();
  }

  template <class Request>
  void ask(Request request, continuation<or_failure<typename Request::answer>> then) {
    ask_store(std::move(request), [this, then = std::move(then)](auto outcome) {
      guarded([&] { then(std::move(outcome)); });
    });
  }

  template <class Value>
  static continuation<or_failure<Value>> unless_failed(continuation<Value> then) {
    return [then = std::move(then)](or_failure<Value> outcome) {
      then(value_or_throw(std::move(outcome)));
    };
  }

  template <class Request>
  void ask_budget(Request request) const {
    if (!offer(budget_, std::move(request))) throw mailbox_full("budget");
  }

  /// Goes on with a waiter's place, or without if there is none and the call has had its effect.
  /// If it has not, it is refused.
  void become_waiter(bool always_passes, const char* refusal, step then) {
    if (waiter_) return then();
    on_wait_answered_ = [this, always_passes, refusal, then = std::move(then)] {
      if (!waiter_ && !always_passes)
        throw overloaded(fmt::format(fmt::runtime(refusal), limits().max_waiters));
      then();
    };
    ask_budget(request_wait{own<handle>()});
  }

  static constexpr const char* too_many_waiters = "{} calls are waiting on jobs already.";

  // What the tool can ask for.

  void finish(tool_result result) override {
    // Given back first, so that the client's next request finds them free.
    slot_ = {};
    waiter_ = {};
    if (skipped_wait_) result.add_note("did not wait: too many calls are waiting on jobs");
    mask_reply(result, place().secrets);
    ticket_->answer(std::move(result));
    quit();
  }

  void run_blocking(std::function<void(std::stop_token)> work, step then) override {
    actor::offload(
        [work = std::move(work), stop = work_stop_.get_token(), turn = std::exchange(turn_, {}),
         ids = place().ids] {
          const os::acting_as tenant{ids};
          work(stop);
        },
        [then = std::move(then)](const std::exception_ptr& thrown) {
          if (thrown) std::rethrow_exception(thrown);
          then();
        },
        work_stop_.get_token());
  }

  void take_turn(turn_request wanted, step then) override {
    if (slot_.of_tenant) return then();
    become_waiter(wanted.follows_effect, too_many_waiters, [this, wanted, then = std::move(then)] {
      last_turn_ = wanted;
      on_turn_ = then;
      ask_budget(request_turn{own<handle>(), wanted.subject});
    });
  }

  void submit_job(job record, or_failure<launch> command, continuation<job> then) override {
    ask(add_job{std::move(record), std::move(command), place().settings.jobs, ticket_},
        unless_failed(std::move(then)));
  }

  void adopt_job(job record, continuation<or_failure<job>> then) override {
    ask(add_job{std::move(record), {}, place().settings.jobs, ticket_}, std::move(then));
  }

  void delegate(std::string_view kind, std::string key, std::any order,
                bool frees_waiters) override {
    progress_.reset();  // The delegate reports its own.
    // If the delegate lets go with no answer, so do we, and the ticket reports the crash.
    become_waiter(frees_waiters, "Not started: {} calls are waiting already.",
                  [this, kind, key = std::move(key), order = std::move(order)]() mutable {
                    delegate_call asked{kind,    std::move(key), std::move(order),
                                        ticket_, address(),      when_returned([this] { quit(); })};
                    ask_budget(std::move(asked));
                  });
  }

  void describe_progress(std::string now) override {
    if (now == step_ || !ticket_->wants_progress) return;
    step_ = std::move(now);
    send_progress();
  }

  bool can_ask_user() const override { return ticket_->can_ask_user; }

  void ask_user(side_question question) override {
    if (!can_ask_user() || std::exchange(last_asked_, question.subject) == question.subject) return;
    plan_.time_limit += question.patience;
    set_deadline();
    // If it is dropped, what waits for the answer gives up in time.
    std::ignore = offer(caf::actor_cast<router_actor>(ticket_->router),
                        user_asked{ticket_->id, std::move(question)});
  }

  void pause(milliseconds time, step then) override { pause_ = after(time, std::move(then)); }

  void list_jobs(job_query query, continuation<job_page> then) override {
    ask(bulkhead::list_jobs{place().tenant, query}, unless_failed(std::move(then)));
  }

  void report_runtime(continuation<runtime_report> then) override {
    const auto report = [this, then = std::move(then)](std::optional<store_report> store) {
      const auto& own = tenant()->gauges;
      const auto& common = shared().gauges;
      then({.calls = own.calls(),
            .job_waiters = own.waiters,
            .store = store,
            .mailboxes = deepest_mailboxes(shared(), tenant()->group),
            .live_actors = own.live_actors + common.live_actors,
            .restarts = own.restarts + common.restarts,
            .chaos_kills = own.chaos_kills + common.chaos_kills,
            .dropped_log_lines = shared().log.dropped_lines(),
            .uptime = elapsed_since(shared().started_at)});
    };
    deadline_ = after(store_report_patience, [report] { report(std::nullopt); });
    ask(report_store{place().tenant}, [report](const auto& outcome) {
      const auto* store = std::get_if<store_report>(&outcome);
      report(store != nullptr ? std::optional{*store} : std::nullopt);
    });
  }

  void await_any_job(std::vector<std::string> ids, job_wait wait,
                     continuation<std::vector<job>> then) override {
    const bool is_over = wait.patience.count() <= 0;
    watch_ = std::make_shared<job_watch>(
        job_watch{std::move(ids), std::move(wait), std::move(then), is_over});
    look_at_jobs();
  }

  // Waiting for jobs: look, and if none is yet as wanted, have their actors say when to look again.

  void look_at_jobs() {
    if (std::exchange(watch_->is_looking, true)) return;
    watch_->seen.clear();
    look_at_next_job();
  }

  void look_at_next_job() {
    const auto& written = watch_->ids[watch_->seen.size()];
    // A name may pass to a newer job during the call.
    const auto& id = job_ids_.try_emplace(written, written).first->second;
    ask(find_job{place().tenant, id},
        unless_failed<job_snapshot>([this, written](job_snapshot found) {
          job_ids_[written] = found.job.id;
          if (const auto& awaited = found.job.seen.awaited_host;
              !awaited.empty() && !watch_->wait.cancels)
            ask_user(question_about_host(awaited, place()));
          watch_->seen.push_back(std::move(found.job));
          watch_->seen.size() < watch_->ids.size() ? look_at_next_job() : judge_jobs();
        }));
  }

  void judge_jobs() {
    watch_->is_looking = false;
    if (!watch_->is_over && std::ranges::none_of(watch_->seen, watch_->wait.until))
      return watch_->timer ? await_changes(watch_->seen) : begin_waiting(watch_->seen);
    const auto done = std::move(*std::exchange(watch_, {}));
    done.then(done.seen);
  }

  void begin_waiting(const std::vector<job>& seen) {
    const auto wait = [this, seen] {
      const bool may_wait = waiter_ || !watch_->wait.is_open_ended;
      skipped_wait_ |= !may_wait;
      watch_->timer = after(may_wait ? watch_->wait.patience : milliseconds{}, [this] {
        watch_->is_over = true;
        look_at_jobs();
      });
      await_changes(seen);
    };
    if (!watch_->wait.is_open_ended) return wait();
    slot_ = {};
    become_waiter(watch_->wait.follows_effect, too_many_waiters, wait);
  }

  void await_changes(const std::vector<job>& seen) {
    for (const auto& each : seen) {
      if (!watch_->awaited.insert(each.id).second) continue;
      auto wake_up = when_returned([this, id = each.id, watch = std::weak_ptr{watch_}] {
        if (watch.expired()) return;
        watch_->awaited.erase(id);
        look_at_jobs();
      });
      // If it is dropped, the permit has us look, and ask, again.
      std::ignore = offer(budget_, await_change{address(), each, watch_->wait.follows_output,
                                                watch_->wait.cancels, std::move(wake_up)});
    }
  }

  const budget_actor budget_;
  const shared_ticket ticket_;
  call_plan plan_;
  const steady_clock::time_point created_at_ = steady_clock::now();
  steady_clock::time_point started_at_;
  std::string step_;
  std::string last_asked_;
  std::map<std::string, std::string> job_ids_;  // By what the client wrote.
  milliseconds reported_{0};
  bool started_ = false;
  bool skipped_wait_ = false;
  slot_granted slot_;
  permit waiter_;  // Kept between waits, so that a call is not refused halfway.
  permit turn_;    // The work takes it along, so it is held until that has really stopped.
  step on_wait_answered_;
  step on_turn_;
  std::optional<turn_request> last_turn_;
  std::shared_ptr<job_watch> watch_;
  os::subscription deadline_;
  os::subscription pause_;
  os::subscription progress_;
  std::stop_source work_stop_;
};

}  // namespace

call_actor spawn_call(services& shared, const tenant_ptr& tenant, call_parts parts) {
  return spawn_on<running_call>(tenant->loop.events, 0, shared, tenant, std::move(parts));
}

}  // namespace bulkhead

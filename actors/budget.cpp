#include "actors/actor.hpp"
#include "actors/fair_slots.hpp"
#include "actors/slot_queue.hpp"
#include "actors/spawn.hpp"
#include "base/doorbell.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds store_retry{1000};

/// The fewest of which `fair_slots` keeps one back, for a subject that has none.
constexpr std::size_t max_turns = 4;

class budget : actor {
 public:
  using handle = budget_actor;

  budget(actor_context context, router_actor router)
      : actor(std::move(context), kinds::budget.name), router_(std::move(router)) {}

  handle::behavior_type make_behavior() {
    publish();
    notify(router_, budget_started{own<handle>()});
    on_down([this](const caf::down_msg& down) { child_ended(down); });
    return {
        [this](const request_slot& asked) { admit(asked.call); },
        [this](const request_wait& asked) { admit_waiter(asked.call); },
        [this](const request_turn& asked) {
          turns_.request(asked.subject, asked.call);
          grant_turns();
        },
        [this](const leave_queue& asked) { withdraw(asked); },
        [this](slot_returned) {
          if (const auto next = slots_.release()) grant(*next);
          publish();
        },
        [this](wait_returned) {
          --waiters_;
          publish();
        },
        [this](const turn_returned& returned) {
          turns_.release(returned.subject);
          grant_turns();
        },
        [this](await_change& asked) {
          const auto watcher = watch(asked.seen.id, asked.seen.state).running.handle();
          std::ignore = offer(watcher, std::move(asked));  // If dropped, it has the call ask again.
        },
        [this](delegate_call& asked) { delegate(std::move(asked)); },
        [this](set_session asked) {
          asked.is_open ? start_session(asked.session) : void(sessions_.erase(asked.session));
        },
        [this](drive_jobs asked) { drive(asked.is_wanted); },
        [this](woken wake) { resume(wake); },
    };
  }

 private:
  struct watched_job {
    child<job_actor> running;
    job_state state;
  };

  // What calls can hold: a slot to work in, a place to wait in, a turn at costly work.

  void admit(const call_actor& call) {
    const auto decided = slots_.request(call);
    if (decided == admission::granted) grant(call);
    if (decided == admission::refused) notify(call, slot_refused{});
    publish();
  }

  void grant(const call_actor& call) {
    permit slot{own<handle>(), slot_returned{}};
    if (!tenant()->shares_slots) return notify(call, slot_granted{std::move(slot)});
    shared().slots.request(tenant(), call, std::move(slot));
  }

  void admit_waiter(const call_actor& call) {
    if (waiters_ >= place_.settings.limits.max_waiters) return notify(call, wait_answered{});
    ++waiters_;
    notify(call, wait_answered{{own<handle>(), wait_returned{}}});
    publish();
  }

  void grant_turns() {
    while (const auto next = turns_.grant_next())
      notify(next->second, turn_granted{{own<handle>(), turn_returned{next->first}}});
  }

  void withdraw(const leave_queue& asked) {
    const auto is_leaving = [&](const call_actor& call) { return call.id() == asked.call; };
    if (asked.subject) return void(turns_.withdraw(*asked.subject, is_leaving));
    slots_.withdraw(is_leaving);
    if (tenant()->shares_slots) shared().slots.withdraw(*tenant(), asked.call);
    publish();
  }

  void publish() const {
    tenant()->gauges.publish(slots_.counts());
    tenant()->gauges.waiters = waiters_;
  }

  // Sessions and delegates.

  void start_session(std::uint64_t id) {
    sessions_[id] = supervise(spawn_session(shared(), tenant(), own<handle>(), router_, id));
  }

  /// Each is started by its first call, and by the next after it has ended.
  void delegate(delegate_call asked) {
    auto& known = delegates_[{asked.kind, asked.key}];
    if (!known.handle()) {
      delegate_start start{shared(), tenant(), asked.order};
      shared().delegates.at(asked.kind)(start);
      known = supervise(start.started);
    }
    const auto ticket = asked.ticket;
    const auto kind = asked.kind;
    if (!offer(known.handle(), std::move(asked))) ticket->answer({.error = mailbox_full(kind)});
  }

  // Jobs: an actor for each live one, whichever server added it.

  /// The first time, this comes before any session, so no call reaches a store that is behind.
  void drive(bool is_wanted) {
    drives_jobs_ = is_wanted;
    for (const auto& [id, watched] : std::exchange(jobs_, {})) watch(id, watched.state);
    advance();
  }

  void advance() {
    advance_wanted_ = advancing_;
    if (std::exchange(advancing_, true)) return;
    advance_jobs asked{.tenant = place_.tenant, .catches_up = !caught_up_};
    if (drives_jobs_) asked.limits = place_.settings.jobs;
    ask_store(std::move(asked), [this](const or_failure<live_jobs>& outcome) {
      advancing_ = false;
      try {
        follow(value_or_throw(outcome));
      } catch (const std::exception& error) {
        if (!std::exchange(is_stuck_, true))
          shared().log.write("queue_trouble", {{"tenant", place_.name}, {"cause", error.what()}});
        next_advance_ = after(store_retry, [this] { advance(); });
      }
    });
  }

  void follow(const live_jobs& live) {
    caught_up_ = true;
    for (const auto& each : live.jobs) {
      auto& watched = watch(each.id, each.state);
      if (std::exchange(watched.state, each.state) != each.state)
        notify(watched.running.handle(), look_again{});
    }
    next_advance_.reset();
    if (const auto due = live.next_expiry)
      next_advance_ = after(*due - wall_clock_now() + milliseconds{1}, [this] { advance(); });
    if (!doorbell_) {
      const auto listen = [&](step wake) {
        return os::listen_to_doorbell(loop(), tenant()->loop.watcher,
                                      place_.state.doorbell(place_.tenant), std::move(wake));
      };
      doorbell_ = subscribe([this] { advance(); }, listen);
      advance_wanted_ = true;  // For what happened before we listened.
    }
    is_stuck_ = false;
    if (advance_wanted_) advance();
  }

  watched_job& watch(const std::string& id, job_state state) {
    auto [entry, is_new] = jobs_.try_emplace(id, watched_job{{}, state});
    if (is_new)
      entry->second.running = supervise(spawn_job(shared(), tenant(), router_, id, drives_jobs_));
    return entry->second;
  }

  void child_ended(const caf::down_msg& down) {
    const auto has_ended = [&](const auto& each) { return each.second.is(down.source); };
    std::erase_if(delegates_, has_ended);
    const auto job = std::ranges::find_if(
        jobs_, [&](const auto& each) { return each.second.running.is(down.source); });
    if (job != jobs_.end()) {
      const auto ended = jobs_.extract(job);
      if (should_restart(kinds::job, down.reason)) watch(ended.key(), ended.mapped().state);
    } else if (const auto session = std::ranges::find_if(sessions_, has_ended);
               session != sessions_.end() && should_restart(kinds::session, down.reason)) {
      start_session(session->first);
    }
  }

  const workspace& place_ = tenant()->place;
  const router_actor router_;

  slot_queue<call_actor> slots_{place_.settings.limits.max_concurrent,
                                place_.settings.limits.mailbox};
  std::size_t waiters_ = 0;
  fair_slots<call_actor> turns_{max_turns};

  std::map<std::uint64_t, child<session_actor>> sessions_;
  std::map<std::pair<std::string_view, std::string>, child<delegate_actor>> delegates_;

  std::map<std::string, watched_job> jobs_;
  os::subscription doorbell_;
  os::subscription next_advance_;
  bool drives_jobs_ = false;
  bool caught_up_ = false;
  bool is_stuck_ = false;  // The last advance failed, and the log has been told.
  bool advancing_ = false;
  bool advance_wanted_ = false;  // Something changed after the store was asked.
};

}  // namespace

budget_actor spawn_budget(services& shared, const tenant_ptr& tenant, router_actor router) {
  return spawn<budget>(shared, tenant, std::move(router));
}

}  // namespace bulkhead

#include "actors/actor_base.hpp"
#include "actors/slot_queue.hpp"
#include "actors/spawn.hpp"
#include "base/doorbell.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds store_retry{1000};

class budget : public actor_base<budget_actor> {
 public:
  budget(pointer self, const tenant_handle& tenant)
      : actor_base(self, actor_kind::budget, tenant),
        tenant_(*tenant),
        slots_(tenant->place.settings.limits.max_concurrent,
               tenant->place.settings.limits.mailbox) {}

  ~budget() {
    for (const auto& [seat, session] : sessions_) seat->occupy({});
  }

  behavior make_behavior() {
    tenant_.budget = own_handle();
    tenant_.slots = {};
    // Asked before any session exists, so that no call reaches a store that has not caught up.
    advance();
    fill_seats();
    on_child_down([this](const caf::down_msg& down) { child_ended(down); });
    return {
        [this](const request_slot& asked) { admit(asked.call); },
        [this](const leave_queue& asked) {
          slots_.withdraw([&](const call_actor& call) { return call.id() == asked.call; });
          shared().host_slots.withdraw(tenant_.place.tenant, asked.call);
          tenant_.slots = slots_.counts();
        },
        [this](await_change& asked) {
          const auto watcher = watch(asked.seen.id, asked.seen.state).actor.handle();
          self()->send(watcher, std::move(asked));
        },
        [this](relay_call& asked) {
          auto& upstream = upstreams_[asked.order.entry->key()];
          if (!upstream.handle())
            upstream = supervise(spawn_upstream(self()->system(), tenant_, asked.order.entry));
          self()->send(upstream.handle(), std::move(asked));
        },
        [this](seats_changed) { fill_seats(); },
        [](const resume& wake) { wake.step(); },
    };
  }

 private:
  struct watched_job {
    child<job_actor> actor;
    job_state state;
  };

  // Slots.

  void admit(const call_actor& call) {
    const auto decided = slots_.request(call);
    tenant_.slots = slots_.counts();
    if (decided == admission::granted) grant(call);
    if (decided == admission::refused) self()->send(call, slot_refused{});
  }

  /// With one of the tenant's slots, the call waits for one of the host's.
  void grant(const call_actor& call) {
    auto own = make_permit(waker([this] {
      const auto next = slots_.release();
      tenant_.slots = slots_.counts();
      if (next) grant(*next);
    }));
    shared().host_slots.request(tenant_.place.tenant, call.id(),
                                [call, own = std::move(own)](permit common) {
                                  caf::anon_send(call, slot_granted{own, std::move(common)});
                                });
  }

  // Sessions: one for each seat.

  void fill_seats() {
    const auto& seats = tenant_.seats;
    std::erase_if(sessions_, [&](const auto& each) { return !seats.contains(each.first); });
    for (const auto& seat : seats) {
      if (sessions_.contains(seat)) continue;
      const auto session = spawn_session(self()->system(), tenant_, own_handle());
      sessions_.emplace(seat, supervise(session));
      seat->occupy(
          [session](auto ticket) { caf::anon_send(session, start_call{std::move(ticket)}); });
    }
  }

  // Jobs: an actor for each live one, whichever server added it.

  void advance() {
    advance_wanted_ = advancing_;
    if (std::exchange(advancing_, true)) return;
    const auto& place = tenant_.place;
    advance_jobs asked{.tenant = place.tenant, .catch_up = !caught_up_};
    if (tenant_.drives_jobs) asked.limits = place.settings.jobs;
    ask_store<job_agenda>(std::move(asked), [this](const or_failure<job_agenda>& outcome) {
      advancing_ = false;
      try {
        follow(value_or_throw(outcome));
      } catch (const std::exception& error) {
        if (!std::exchange(is_stuck_, true)) {
          shared().log.write("queue_trouble",
                             {{"tenant", tenant_.place.tenant}, {"cause", error.what()}});
        }
        next_advance_ = after(store_retry, [this] { advance(); });
      }
    });
  }

  void follow(const job_agenda& agenda) {
    caught_up_ = true;
    for (const auto& live : agenda.live) {
      auto& watched = watch(live.id, live.state);
      if (std::exchange(watched.state, live.state) != live.state) {
        self()->send(watched.actor.handle(), look_again{});
      }
    }
    next_advance_.reset();
    if (const auto due = agenda.next_expiry) {
      next_advance_ = after(*due - wall_clock_now() + milliseconds{1}, [this] { advance(); });
    }
    if (!doorbell_) {
      const auto path = tenant_.place.state.doorbell(tenant_.place.tenant);
      const auto listen = [&](step wake) {
        return os::listen_to_doorbell(shared().loop, shared().watcher, path, std::move(wake));
      };
      doorbell_ = subscribe([this] { advance(); }, listen);
      advance_wanted_ = true;  // For what happened before we listened.
    }
    is_stuck_ = false;
    if (advance_wanted_) advance();
  }

  watched_job& watch(const std::string& id, job_state state) {
    auto [entry, is_new] = jobs_.try_emplace(id, watched_job{{}, state});
    if (is_new) entry->second.actor = supervise(spawn_job(self()->system(), tenant_, id));
    return entry->second;
  }

  void child_ended(const caf::down_msg& down) {
    std::erase_if(upstreams_, [&](const auto& each) { return each.second.is(down.source); });
    const auto job = std::find_if(jobs_.begin(), jobs_.end(), [&](const auto& each) {
      return each.second.actor.is(down.source);
    });
    if (job != jobs_.end()) {
      const auto ended = jobs_.extract(job);
      if (should_restart(actor_kind::job, down.reason)) watch(ended.key(), ended.mapped().state);
      return;
    }
    const auto session = std::find_if(sessions_.begin(), sessions_.end(), [&](const auto& each) {
      return each.second.is(down.source);
    });
    if (session != sessions_.end()) {
      sessions_.extract(session).key()->occupy({});
      if (should_restart(actor_kind::session, down.reason)) fill_seats();
    }
  }

  tenant_state& tenant_;
  slot_queue<call_actor> slots_;
  std::map<std::shared_ptr<session_seat>, child<session_actor>> sessions_;
  std::map<std::string, watched_job> jobs_;
  std::map<std::string, child<upstream_actor>> upstreams_;  // Each is started by its first call.
  os::subscription doorbell_;
  os::subscription next_advance_;
  bool caught_up_ = false;
  bool is_stuck_ = false;  // The last advance failed, and the log has been told.
  bool advancing_ = false;
  bool advance_wanted_ = false;  // Something changed after the store was asked.
};

}  // namespace

budget_actor spawn_budget(caf::actor_system& system, tenant_state& tenant) {
  return spawn_actor<budget>(system, tenant.shared_from_this());
}

}  // namespace bulkhead

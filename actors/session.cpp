#include <algorithm>

#include "actors/actor.hpp"
#include "actors/spawn.hpp"
#include "tools/masked_reply.hpp"

namespace bulkhead {
namespace {

class session : actor {
 public:
  using handle = session_actor;

  session(actor_context context, budget_actor budget, const router_actor& router, std::uint64_t id)
      : actor(std::move(context), kinds::session.name),
        budget_(std::move(budget)),
        on_end_(router, session_ended{id, address().id()}) {
    notify(router, session_started{id, own<handle>()});
  }

  handle::behavior_type make_behavior() {
    // Calls are temporary: a dead one's ticket answers for it.
    on_down([this](const caf::down_msg& down) { calls_.erase(down.source.id()); });
    return {
        [this](start_call& asked) { start(std::move(asked)); },
        [this](stop_call asked) { stop(asked); },
        [this](woken wake) { resume(wake); },
    };
  }

 private:
  struct open_call {
    std::uint64_t number;
    child<call_actor> running;
  };

  void start(start_call asked) {
    newest_ = asked.ticket->id.number;
    call_plan plan;
    try {
      const bool is_stopped = std::ranges::count(stopped_early_, newest_) > 0;
      std::erase_if(stopped_early_, [this](auto number) { return number <= newest_; });
      if (is_stopped) throw stopped_before_start();
      plan = tenant()->tools.plan(asked.name, std::move(asked.arguments));
    } catch (const failure& refused) {
      tool_result refusal{.error = refused};
      mask_reply(refusal, tenant()->place.secrets);
      return asked.ticket->answer(std::move(refusal));
    }
    const bool needs_slot = plan.needs_slot;
    const auto call =
        spawn_call(shared(), tenant(),
                   {budget_, std::move(asked.ticket), std::move(asked.name), std::move(plan)});
    calls_.emplace(call.id(), open_call{newest_, supervise(call)});
    // Asked for here and not by the call, so that slots go out in the order of the requests.
    if (needs_slot && !offer(budget_, request_slot{call})) notify(call, slot_refused{});
  }

  void stop(stop_call asked) {
    if (asked.number > newest_)
      stopped_early_.push_back(asked.number);  // It has overtaken its call.
    for (const auto& [id, call] : calls_) {
      if (call.number == asked.number) interrupt(call.running.handle(), asked);
    }
  }

  const budget_actor budget_;
  const permit on_end_;
  std::map<caf::actor_id, open_call> calls_;
  std::uint64_t newest_ = 0;
  std::vector<std::uint64_t> stopped_early_;
};

}  // namespace

session_actor spawn_session(services& shared, const tenant_ptr& tenant, budget_actor budget,
                            router_actor router, std::uint64_t id) {
  return spawn<session>(shared, tenant, std::move(budget), std::move(router), id);
}

}  // namespace bulkhead

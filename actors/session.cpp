#include "actors/actor_base.hpp"
#include "actors/spawn.hpp"
#include "tools/masked_reply.hpp"

namespace bulkhead {
namespace {

class session : public actor_base<session_actor> {
 public:
  session(pointer self, const tenant_handle& tenant, budget_actor budget)
      : actor_base(self, actor_kind::session, tenant),
        tenant_(*tenant),
        budget_(std::move(budget)) {}

  behavior make_behavior() {
    // Calls are temporary: a dead one's ticket answers for it.
    on_child_down([this](const caf::down_msg& down) { calls_.erase(down.source.id()); });
    return {
        [this](const start_call& asked) { start(asked.ticket); },
        [](const resume& wake) { wake.step(); },
    };
  }

 private:
  void start(const std::shared_ptr<call_ticket>& ticket) {
    call_plan plan;
    try {
      const auto* own = tenant_.tools.handler_of(ticket->tool());
      plan = own != nullptr
                 ? own->plan(arguments{own->parameters, ticket->take_arguments()})
                 : shared().gateway.plan(tenant_.place, ticket->tool(), ticket->take_arguments());
    } catch (const failure& refused) {
      tool_result refusal{.error = refused};
      mask_reply(refusal, tenant_.place.secrets);
      return ticket->answer(std::move(refusal));
    }
    const bool needs_slot = plan.needs_slot;
    const auto call = spawn_call(self()->system(), tenant_, budget_, ticket, std::move(plan));
    calls_.emplace(call.id(), supervise(call));
    // Asked for here and not by the call, so that slots go out in the order of the requests.
    if (needs_slot) self()->send(budget_, request_slot{call});
  }

  tenant_state& tenant_;
  budget_actor budget_;
  std::map<caf::actor_id, child<call_actor>> calls_;
};

}  // namespace

session_actor spawn_session(caf::actor_system& system, tenant_state& tenant, budget_actor budget) {
  return spawn_actor<session>(system, tenant.shared_from_this(), std::move(budget));
}

}  // namespace bulkhead

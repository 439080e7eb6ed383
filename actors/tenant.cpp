#include "actors/actor.hpp"
#include "actors/spawn.hpp"

namespace bulkhead {
namespace {

/// A budget that keeps failing uses up this actor's restarts, not its parent's.
class tenant_supervisor : actor {
 public:
  using handle = tenant_actor;

  tenant_supervisor(actor_context context, router_actor router)
      : actor(std::move(context), kinds::tenant.name), router_(std::move(router)) {}

  handle::behavior_type make_behavior() {
    start_budget();
    on_down([this](const caf::down_msg& down) {
      if (should_restart(kinds::budget, down.reason)) start_budget();
    });
    return {[this](woken wake) { resume(wake); }};
  }

 private:
  void start_budget() { budget_ = supervise(spawn_budget(shared(), tenant(), router_)); }

  const router_actor router_;
  child<budget_actor> budget_;
};

}  // namespace

tenant_actor spawn_tenant(services& shared, const tenant_ptr& tenant, router_actor router) {
  return spawn_on<tenant_supervisor>(tenant->loop.events, 0, shared, tenant, std::move(router));
}

}  // namespace bulkhead

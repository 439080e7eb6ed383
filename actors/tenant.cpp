#include "actors/actor.hpp"
#include "actors/spawn.hpp"

namespace bulkhead {
namespace {

/// The compartment: a budget that keeps failing uses up this actor's restarts, not its parent's.
class compartment : actor {
 public:
  using handle = tenant_actor;

  compartment(birth born, port_actor port)
      : actor(std::move(born), kinds::tenant.name), port_(std::move(port)) {}

  handle::behavior_type make_behavior() {
    start_budget();
    on_down([this](const caf::down_msg& down) {
      if (should_restart(kinds::budget, down.reason)) start_budget();
    });
    return {[this](woken wake) { resume(wake); }};
  }

 private:
  void start_budget() { budget_ = supervise(spawn_budget(shared(), tenant(), port_)); }

  const port_actor port_;
  child<budget_actor> budget_;
};

}  // namespace

tenant_actor spawn_tenant(services& shared, const tenant_ptr& tenant, port_actor port) {
  return spawn<compartment>(shared, tenant, std::move(port));
}

}  // namespace bulkhead

#include "actors/actor_base.hpp"
#include "actors/spawn.hpp"

namespace bulkhead {
namespace {

/// The compartment: a budget that keeps failing uses up this actor's restarts, not its parent's.
class tenant : public actor_base<tenant_actor> {
 public:
  tenant(pointer self, const tenant_handle& state)
      : actor_base(self, actor_kind::tenant, state), state_(*state) {}

  behavior make_behavior() {
    start_budget();
    on_child_down([this](const caf::down_msg& down) {
      if (should_restart(actor_kind::budget, down.reason)) start_budget();
    });
    return {[](const resume& wake) { wake.step(); }};
  }

 private:
  void start_budget() { budget_ = supervise(spawn_budget(self()->system(), state_)); }

  tenant_state& state_;
  child<budget_actor> budget_;
};

}  // namespace

std::shared_ptr<session_seat> tenant_state::open_session() {
  const auto announce = [self = shared_from_this()] {
    // A budget that has yet to start reads the seats when it does.
    if (self->budget) caf::anon_send(self->budget, seats_changed{});
  };
  const auto seat = *seats.insert(std::make_shared<session_seat>()).first;
  announce();
  return {make_permit([this, seat, announce] {
            seats.erase(seat);
            announce();
          }),
          seat.get()};
}

call_counts tenant_state::calls() const {
  const auto held_up = std::min(shared.host_slots.waiting(place.tenant), slots.running);
  return {slots.running - held_up, slots.waiting + held_up};
}

tenant_actor spawn_tenant(caf::actor_system& system, tenant_state& state) {
  return spawn_actor<tenant>(system, state.shared_from_this());
}

}  // namespace bulkhead

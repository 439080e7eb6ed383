#include "actors/shared_slots.hpp"

namespace bulkhead {

void shared_slots::set_capacity(std::size_t capacity) {
  std::unique_lock lock{mutex_};
  slots_.set_capacity(capacity);
  grant_slots(std::move(lock));
}

void shared_slots::request(std::shared_ptr<const tenant_context> tenant, call_actor call,
                           permit of_tenant) {
  const auto& asker = *tenant;
  ++asker.gauges.awaiting_shared_slot;
  std::unique_lock lock{mutex_};
  slots_.request(asker.place.tenant, {std::move(tenant), std::move(call), std::move(of_tenant)});
  grant_slots(std::move(lock));
}

void shared_slots::withdraw(const tenant_context& tenant, caf::actor_id call) {
  std::unique_lock lock{mutex_};
  tenant.gauges.awaiting_shared_slot -= slots_.withdraw(
      tenant.place.tenant, [&](const waiter& each) { return each.call.id() == call; });
  grant_slots(std::move(lock));
}

call_counts shared_slots::counts() const {
  const std::lock_guard lock{mutex_};
  return slots_.counts();
}

void shared_slots::release(const std::string& tenant) {
  std::unique_lock lock{mutex_};
  slots_.release(tenant);
  grant_slots(std::move(lock));
}

void shared_slots::grant_slots(std::unique_lock<std::mutex> lock) {
  std::vector<waiter> chosen;
  while (auto next = slots_.grant_next()) chosen.push_back(std::move(next->second));
  lock.unlock();  // A slot that is sent to a dead call comes back at once.
  for (auto& each : chosen) {
    --each.tenant->gauges.awaiting_shared_slot;
    std::shared_ptr<void> slot{
        this, [tenant = each.tenant->place.tenant](shared_slots* all) { all->release(tenant); }};
    notify(each.call, slot_granted{std::move(each.of_tenant), std::move(slot)});
  }
}

}  // namespace bulkhead

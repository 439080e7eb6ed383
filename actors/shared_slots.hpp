#pragma once

#include <mutex>

#include "actors/fair_slots.hpp"
#include "actors/mailbox.hpp"
#include "actors/tenant_group.hpp"

namespace bulkhead {

/// The slots that a host's tenants share. It is a semaphore and not an actor, which would live on
/// one loop and cost each call from another two wake-ups of a thread. Thread-safe.
class shared_slots {
 public:
  void set_capacity(std::size_t capacity);

  /// The call is sent `slot_granted` in its turn. Each tenant's own slots bound how many can wait.
  void request(std::shared_ptr<const tenant_context> tenant, call_actor call, permit of_tenant);
  void withdraw(const tenant_context& tenant, caf::actor_id call);

  call_counts counts() const;

 private:
  struct waiter {
    std::shared_ptr<const tenant_context> tenant;
    call_actor call;
    permit of_tenant;
  };

  void release(const std::string& tenant);
  void grant_slots(std::unique_lock<std::mutex> lock);

  mutable std::mutex mutex_;
  fair_slots<waiter> slots_{0};
};

}  // namespace bulkhead

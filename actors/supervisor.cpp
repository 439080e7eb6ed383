#include "actors/actor.hpp"
#include "actors/fair_slots.hpp"
#include "actors/spawn.hpp"

namespace bulkhead {
namespace {

/// For a tenant that has run out of restarts, where there are others to go on serving.
constexpr milliseconds rest_time{1000};

class supervisor : actor {
 public:
  using handle = supervisor_actor;

  supervisor(actor_context context, store_parts store)
      : actor(std::move(context), kinds::supervisor.name), store_parts_(store) {}

  handle::behavior_type make_behavior() {
    start_store();
    on_down([this](const caf::down_msg& down) { child_ended(down); });
    return {
        [this](const start_tenant& asked) { add(asked); },
        [this](stop_tenant asked) { groups_.erase(asked.group); },
        [this](share_slots asked) {
          slots_.set_capacity(asked.capacity);
          grant_slots();
        },
        [this](request_shared_slot& asked) { enqueue(std::move(asked)); },
        [this](leave_shared_queue asked) { withdraw(asked); },
        [this](const shared_slot_returned& returned) {
          slots_.release(returned.tenant);
          grant_slots();
        },
        [this](woken wake) { resume(wake); },
    };
  }

 private:
  struct group {
    tenant_ptr tenant;
    router_actor router;
    child<tenant_actor> running;
    restart_history history;
    os::subscription rest;
  };

  // Children.

  void start_store() {
    store_ = supervise(spawn_store(shared(), store_parts_));
    shared().store.with([&](store_actor& newest) { newest = store_.handle(); });
  }

  void add(const start_tenant& asked) {
    const auto tenant = shared().groups.with([&](const auto& listed) {
      return listed.contains(asked.group) ? listed.at(asked.group).context : nullptr;
    });
    if (tenant) start(groups_[asked.group] = {tenant, asked.router});
  }

  void start(group& own) {
    own.running = supervise(spawn_tenant(shared(), own.tenant, own.router));
  }

  void child_ended(const caf::down_msg& down) {
    if (store_.is(down.source)) {
      if (should_restart(kinds::store, down.reason)) start_store();
      return;
    }
    const auto ended = std::ranges::find_if(
        groups_, [&](const auto& each) { return each.second.running.is(down.source); });
    if (ended == groups_.end()) return;
    auto& own = ended->second;
    if (after_end(kinds::tenant, down.reason, own.history, own.tenant.get()) == next_step::restart)
      return start(own);
    if (groups_.size() == 1) return escalate(kinds::tenant);
    shared().log.write("tenant_rest", {{"tenant", own.tenant->place.name}});
    own.rest = after(rest_time, [this, &own] { start(own); });
  }

  // The slots that tenants share. Each tenant's own slots bound how many it can have waiting here.

  void enqueue(request_shared_slot asked) {
    const auto* tenant = tenant_of(asked.group);
    if (tenant == nullptr) return;
    ++tenant->gauges.awaiting_shared_slot;
    slots_.request(tenant->place.tenant, std::move(asked));
    grant_slots();
  }

  void withdraw(leave_shared_queue asked) {
    const auto* tenant = tenant_of(asked.group);
    if (tenant == nullptr) return;
    tenant->gauges.awaiting_shared_slot -= slots_.withdraw(
        tenant->place.tenant,
        [&](const request_shared_slot& each) { return each.call.id() == asked.call; });
    grant_slots();
  }

  void grant_slots() {
    while (auto next = slots_.grant_next()) {
      auto& asked = next->second;
      if (const auto* tenant = tenant_of(asked.group)) --tenant->gauges.awaiting_shared_slot;
      notify(asked.call, slot_granted{std::move(asked.of_tenant),
                                      {own<handle>(), shared_slot_returned{next->first}}});
    }
    shared().gauges.publish(slots_.counts());
  }

  const tenant_context* tenant_of(std::uint64_t number) const {
    const auto found = groups_.find(number);
    return found == groups_.end() ? nullptr : found->second.tenant.get();
  }

  const store_parts store_parts_;
  child<store_actor> store_;
  std::map<std::uint64_t, group> groups_;
  fair_slots<request_shared_slot> slots_{0};
};

}  // namespace

supervisor_actor spawn_supervisor(services& shared, os::event_loop& loop, store_parts store) {
  return spawn_on<supervisor>(loop, 0, shared, nullptr, store);
}

}  // namespace bulkhead

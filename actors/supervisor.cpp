#include "actors/actor.hpp"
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

  const store_parts store_parts_;
  child<store_actor> store_;
  std::map<std::uint64_t, group> groups_;
};

}  // namespace

supervisor_actor spawn_supervisor(services& shared, os::event_loop& loop, store_parts store) {
  return spawn_on<supervisor>(loop, 0, shared, nullptr, store);
}

}  // namespace bulkhead

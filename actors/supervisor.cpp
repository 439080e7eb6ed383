#include "actors/actor_base.hpp"
#include "actors/spawn.hpp"

namespace bulkhead {
namespace {

/// For a tenant that has run out of restarts, where there are others to go on serving.
constexpr milliseconds rest_time{1000};

class supervisor : public actor_base<supervisor_actor> {
 public:
  supervisor(pointer self, services& shared, job_store& jobs, standby* successor, permit on_end)
      : actor_base(self, actor_kind::supervisor, shared),
        jobs_(jobs),
        successor_(successor),
        on_end_(std::move(on_end)) {}

  behavior make_behavior() {
    start_store();
    on_child_down([this](const caf::down_msg& down) { child_ended(down); });
    return {
        [this](const start_tenant& asked) { start(asked.tenant); },
        [this](const stop_tenant& asked) { tenants_.erase(asked.tenant); },
        [this](relay_inspection& asked) {
          ask_store<json>(std::move(asked.request), std::move(asked.then));
        },
        [](const resume& wake) { wake.step(); },
    };
  }

 private:
  struct compartment {
    child<tenant_actor> actor;
    restart_history history;
    os::subscription rest;
  };

  void start_store() {
    store_ = supervise(spawn_store(self()->system(), shared(), jobs_, successor_));
    shared().store = store_.handle();
  }

  void start(const tenant_handle& tenant) {
    tenants_[tenant].actor = supervise(spawn_tenant(self()->system(), *tenant));
  }

  void child_ended(const caf::down_msg& down) {
    if (store_.is(down.source)) {
      if (should_restart(actor_kind::store, down.reason)) start_store();
      return;
    }
    const auto ended = std::find_if(tenants_.begin(), tenants_.end(), [&](const auto& each) {
      return each.second.actor.is(down.source);
    });
    if (ended == tenants_.end()) return;
    const auto tenant = ended->first;
    auto& own = ended->second;
    if (judge_end(actor_kind::tenant, down.reason, own.history, tenant.get()) == verdict::restart)
      return start(tenant);
    if (tenants_.size() == 1) return escalate(actor_kind::tenant);
    shared().log.write("tenant_rest", {{"tenant", tenant->place.tenant}});
    own.rest = after(rest_time, [this, tenant] { start(tenant); });
  }

  job_store& jobs_;
  standby* successor_;
  permit on_end_;
  child<store_actor> store_;
  std::map<tenant_handle, compartment> tenants_;
};

}  // namespace

supervisor_actor spawn_supervisor(caf::actor_system& system, services& shared, job_store& jobs,
                                  standby* successor, permit on_end) {
  return spawn_actor<supervisor>(system, std::ref(shared), std::ref(jobs), successor,
                                 std::move(on_end));
}

}  // namespace bulkhead

#pragma once

/// How each actor is started. Each is implemented in the file of its name.

#include "actors/shared_state.hpp"
#include "storage/standby.hpp"

namespace bulkhead {

/// `on_end` is let go when the supervisor ends, which it does only if killed or out of restarts.
supervisor_actor spawn_supervisor(caf::actor_system& system, services& shared, job_store& jobs,
                                  standby* successor, permit on_end);

store_actor spawn_store(caf::actor_system& system, services& shared, job_store& jobs,
                        standby* successor);

tenant_actor spawn_tenant(caf::actor_system& system, tenant_state& state);

budget_actor spawn_budget(caf::actor_system& system, tenant_state& tenant);

session_actor spawn_session(caf::actor_system& system, tenant_state& tenant, budget_actor budget);

/// If the plan needs a slot, the call waits for the budget's answer to a `request_slot`.
call_actor spawn_call(caf::actor_system& system, tenant_state& tenant, budget_actor budget,
                      std::shared_ptr<call_ticket> ticket, call_plan plan);

job_actor spawn_job(caf::actor_system& system, tenant_state& tenant, std::string id);

upstream_actor spawn_upstream(caf::actor_system& system, tenant_state& tenant, entry_ptr entry);

}  // namespace bulkhead

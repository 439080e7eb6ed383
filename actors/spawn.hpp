#pragma once

/// How each actor is started. Each is implemented in the file of its name.

#include "actors/services.hpp"

namespace bulkhead {

struct store_parts {
  os::event_loop& loop;
  job_store& jobs;
  standby* successor;
};

/// It ends only if it is killed or out of restarts.
supervisor_actor spawn_supervisor(services& shared, os::event_loop& loop, store_parts store);

store_actor spawn_store(services& shared, store_parts parts);

tenant_actor spawn_tenant(services& shared, const tenant_ptr& tenant, router_actor router);

budget_actor spawn_budget(services& shared, const tenant_ptr& tenant, router_actor router);

session_actor spawn_session(services& shared, const tenant_ptr& tenant, budget_actor budget,
                            router_actor router, std::uint64_t id);

struct call_parts {
  budget_actor budget;
  shared_ticket ticket;
  std::string name;
  call_plan plan;
};

/// If the plan needs a slot, the call waits for the budget's answer to a `request_slot`.
call_actor spawn_call(services& shared, const tenant_ptr& tenant, call_parts parts);

job_actor spawn_job(services& shared, const tenant_ptr& tenant, router_actor router, std::string id,
                    bool may_start);

/// Starts a tenant's group, and its router.
std::shared_ptr<tenant_group> start_group(services& shared, tenant_ptr tenant, bool drives_jobs,
                                          standby* successor);

/// What a call that is stopped before it starts is answered. A client that cancelled is sent no
/// answer, so this is worded for the other reason to stop.
inline failure stopped_before_start() {
  return {error_class::tool_timeout, "The server shut down before this call started."};
}

inline failure mailbox_full(std::string_view of) {
  return overloaded("The mailbox of this call's " + std::string{of} + " is full.");
}

}  // namespace bulkhead

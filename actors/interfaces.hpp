#pragma once

/// What each actor accepts. docs/architecture.md draws the tree.
///
/// Two habits keep a crash from stranding anyone. Whatever must be given back travels as a
/// `permit`, which acts when its last holder lets go, however that comes about. And only the
/// store replies to requests, from within its handler, so no promise can die unkept.

#include <caf/all.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/permit.hpp"
#include "features/gateway/gateway.hpp"
#include "messages/call_ticket.hpp"
#include "messages/runtime_report.hpp"
#include "storage/job_store.hpp"

namespace bulkhead {

/// Brings an actor the end of something it waited for: a timer, a descriptor, blocking work.
struct resume {
  std::function<void()> step;
};
using resumable = caf::reacts_to<resume>;

/// The store's answer.
template <class Value>
struct stored {
  std::optional<or_failure<Value>> outcome;  // Empty for "ask again in a moment".
};

/// The store serves others while a shared folder is being read for a request.
inline pending_reads background_reads(milliseconds patience = pending_reads::usual_patience) {
  return pending_reads{patience, pending_reads::meanwhile::throw_no_answer_yet};
}

/// Commits a job. Without `command` it is one that a keeper has already started.
struct add_job {
  job record;
  std::optional<or_failure<launch>> command;
  job_settings limits;
  std::shared_ptr<call_ticket> ticket;  // Learns the id even if the call has died meanwhile.
  pending_reads reads = background_reads(std::chrono::seconds{3});  // It writes and syncs.
};

/// Another tenant's job is not found.
struct find_job {
  std::string tenant;
  std::string id;
  pending_reads reads = background_reads();
};

struct list_jobs {
  std::string tenant;
  job_query query;
  pending_reads reads = background_reads();
};

/// Asks which jobs are live, after moving them along.
struct advance_jobs {
  std::string tenant;
  std::optional<job_settings> limits;  // Without them nothing is admitted or expired.
  bool catch_up = false;
};

struct job_agenda {
  std::vector<live_job> live;
  std::optional<timestamp> next_expiry;
};

struct report_store {
  std::string tenant;
};

/// For the operator, who asks about all tenants at once.
struct inspect_store {
  std::function<json(job_store&)> look;
};

/// The only user of the job store, on a thread of its own. Each asker has one request out at a
/// time, which bounds the mailbox.
using store_actor = caf::typed_actor<caf::replies_to<add_job>::with<stored<job>>,
                                     caf::replies_to<find_job>::with<stored<job_snapshot>>,
                                     caf::replies_to<list_jobs>::with<stored<job_page>>,
                                     caf::replies_to<advance_jobs>::with<stored<job_agenda>>,
                                     caf::replies_to<report_store>::with<stored<store_report>>,
                                     caf::replies_to<inspect_store>::with<stored<json>>>;

/// Lets go of `wake_up` once the job differs from `seen`. Each comes from a waiting call.
struct await_change {
  job seen;
  bool follows_output = false;
  bool cancels = false;
  permit wake_up;
  std::weak_ptr<void> caller;  // Expires when nobody waits any more.
};

/// The job's record has changed.
struct look_again {};

/// Watches one job's keeper, starts it when its turn comes, and ends when the job has settled.
using job_actor =
    caf::typed_actor<caf::reacts_to<await_change>, caf::reacts_to<look_again>, resumable>;

/// The upstream answers the ticket. Each comes from a waiting call.
struct relay_call {
  relay_order order;
  std::shared_ptr<call_ticket> ticket;
  std::stop_token abandoned;
  permit wake_up;
};

/// Keeps one outside server running for one tenant, until its revision or policy is withdrawn.
using upstream_actor = caf::typed_actor<caf::reacts_to<relay_call>, resumable>;

struct slot_granted {
  permit of_tenant;
  permit of_host;
};
struct slot_refused {};

/// Lives for one request.
using call_actor =
    caf::typed_actor<caf::reacts_to<slot_granted>, caf::reacts_to<slot_refused>, resumable>;

/// The connection bounds how many of these are unanswered.
struct start_call {
  std::shared_ptr<call_ticket> ticket;
};

/// Turns one connection's tool calls into call actors.
using session_actor = caf::typed_actor<caf::reacts_to<start_call>, resumable>;

/// Answered with `slot_granted` when its turn comes, or with `slot_refused` at once.
struct request_slot {
  call_actor call;
};

/// Harmless if that call is not waiting.
struct leave_queue {
  caf::actor_id call;
};

/// A connection has opened or closed.
struct seats_changed {};

/// Grants one tenant's slots, and supervises its sessions, jobs and upstreams.
using budget_actor = caf::typed_actor<caf::reacts_to<request_slot>, caf::reacts_to<leave_queue>,
                                      caf::reacts_to<await_change>, caf::reacts_to<relay_call>,
                                      caf::reacts_to<seats_changed>, resumable>;

/// It only supervises.
using tenant_actor = caf::typed_actor<resumable>;

struct tenant_state;
struct start_tenant {
  std::shared_ptr<tenant_state> tenant;
};
struct stop_tenant {
  std::shared_ptr<tenant_state> tenant;
};

/// The supervisor asks the store, for those outside the tree.
struct relay_inspection {
  inspect_store request;
  std::function<void(or_failure<json>)> then;
};

using supervisor_actor = caf::typed_actor<caf::reacts_to<start_tenant>, caf::reacts_to<stop_tenant>,
                                          caf::reacts_to<relay_inspection>, resumable>;

}  // namespace bulkhead

// Messages never leave the process, so they need no serialisation.
namespace caf {
template <class Value>
struct allowed_unsafe_message_type<bulkhead::stored<Value>> : std::true_type {};
}  // namespace caf
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::resume)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::add_job)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::find_job)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::list_jobs)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::advance_jobs)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::report_store)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::await_change)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::look_again)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::relay_call)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::slot_granted)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::slot_refused)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::start_call)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::request_slot)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::leave_queue)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::seats_changed)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::inspect_store)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::start_tenant)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::stop_tenant)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::relay_inspection)

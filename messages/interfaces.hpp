#pragma once

/// Every message, and which actor accepts it. docs/architecture.md draws the tree.
///
/// A message that brings new work is refused by a full mailbox. One that `passes_bound` ends or
/// continues work that was let in before, so there are only so many, and losing one would strand
/// it.

#include <any>
#include <caf/all.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/call_ticket.hpp"
#include "messages/job_snapshot.hpp"
#include "messages/permit.hpp"
#include "messages/runtime_report.hpp"
#include "messages/side_question.hpp"

namespace bulkhead {

/// Something that an actor waited for has happened: a timer, a descriptor, a worker's task. The
/// number is the actor's own, and it knows what to do next.
struct woken {
  static constexpr bool passes_bound = true;
  std::uint64_t number;
};

/// Every actor takes `woken`.
template <class... Messages>
using accepts = caf::typed_actor<caf::reacts_to<Messages>..., caf::reacts_to<woken>>;

// The store.

/// Commits a job. Without `command` it is one that a keeper has already started.
struct add_job {
  using answer = job;
  job record;
  std::optional<or_failure<launch>> command;
  job_settings limits;
  shared_ticket ticket;  // Learns the id even if the call has died meanwhile.
};

/// Another tenant's job is not found.
struct find_job {
  using answer = job_snapshot;
  std::string tenant;
  std::string id;
};

struct list_jobs {
  using answer = job_page;
  std::optional<std::string> tenant;  // Or those of all.
  job_query query;
};

struct live_jobs {
  std::vector<live_job> jobs;
  std::optional<timestamp> next_expiry;
};

/// Asks which jobs are live, after moving them along.
struct advance_jobs {
  using answer = live_jobs;
  std::string tenant;
  std::optional<job_settings> limits;  // Without them nothing is admitted or expired.
  bool catches_up = false;
};

struct report_store {
  using answer = store_report;
  std::string tenant;
};

struct report_usage {
  using answer = usage_by_tenant;
};

/// Which of these tenants have no job that has yet to start.
struct find_idle_tenants {
  using answer = std::vector<std::string>;
  std::vector<std::string> tenants;
};

/// Deletes some of a tenant's ended jobs, and gives those that are left, the newest first.
struct forget_jobs {
  using answer = job_page;
  std::string tenant;
};

template <class Request>
struct reply_to {
  or_failure<typename Request::answer> outcome;
};

template <class... Requests>
using answers =
    caf::typed_actor<typename caf::replies_to<Requests>::template with<reply_to<Requests>>...,
                     caf::reacts_to<woken>>;

/// The only user of the job store, on a loop of its own, since it blocks.
using store_actor = answers<add_job, find_job, list_jobs, advance_jobs, report_store, report_usage,
                            find_idle_tenants, forget_jobs>;

// A call.

struct slot_granted {
  static constexpr bool passes_bound = true;
  permit of_tenant;
  std::shared_ptr<void> of_server;  // Where tenants share the server's slots.
};

struct slot_refused {
  static constexpr bool passes_bound = true;
};

struct wait_answered {
  static constexpr bool passes_bound = true;
  permit place;  // Empty if all are taken.
};

struct turn_granted {
  static constexpr bool passes_bound = true;
  permit turn;
};

/// The client has cancelled it, or the server is shutting down.
struct stop_call {
  static constexpr bool passes_bound = true;
  std::uint64_t number;
};

/// Lives for one request.
using call_actor = accepts<slot_granted, slot_refused, wait_answered, turn_granted, stop_call>;

// A session.

/// In the order of their numbers.
struct start_call {
  shared_ticket ticket;
  std::string name;  // Of a tool, or else a method.
  json arguments;
};

/// Turns one connection's requests into call actors.
using session_actor = accepts<start_call, stop_call>;

// A job.

/// `wake_up` is returned once the job differs from `seen`, or the caller has ended.
struct await_change {
  caf::actor_addr caller;
  job seen;
  bool follows_output = false;
  bool cancels = false;
  permit wake_up;
};

/// The job's record has changed.
struct look_again {
  static constexpr bool passes_bound = true;
};

/// Watches one job's keeper, starts it when its turn comes, and ends when the job has settled.
using job_actor = accepts<await_change, look_again>;

// A delegate.

/// The delegate answers the ticket and returns `done`. It gives up if the caller ends first.
struct delegate_call {
  std::string_view kind;
  std::string key;
  std::any order;  // A value whose type the provider and its delegate share.
  shared_ticket ticket;
  caf::actor_addr caller;
  permit done;
};

/// A tool provider's own actor, for what must last from one call to the next.
using delegate_actor = accepts<delegate_call>;

// A budget.

/// Answered with `slot_granted` when its turn comes, or with `slot_refused` at once.
struct request_slot {
  call_actor call;
};

struct request_wait {
  call_actor call;
};

struct request_turn {
  call_actor call;
  std::string subject;
};

/// Harmless if that call is not waiting for a slot, or for a turn at that subject.
struct leave_queue {
  static constexpr bool passes_bound = true;
  caf::actor_id call;
  std::optional<std::string> subject;
};

struct slot_returned {
  static constexpr bool passes_bound = true;
};

struct wait_returned {
  static constexpr bool passes_bound = true;
};

struct turn_returned {
  static constexpr bool passes_bound = true;
  std::string subject;
};

struct set_session {
  static constexpr bool passes_bound = true;
  std::uint64_t session;
  bool is_open;
};

/// A budget that does not drive jobs watches and cancels them, but starts and expires none.
struct drive_jobs {
  static constexpr bool passes_bound = true;
  bool is_wanted;
};

/// Grants one tenant's slots, and supervises its sessions, jobs and delegates.
using budget_actor =
    accepts<request_slot, request_wait, request_turn, leave_queue, slot_returned, wait_returned,
            turn_returned, await_change, delegate_call, set_session, drive_jobs>;

/// It only supervises.
using tenant_actor = accepts<>;

// A router.

/// Asks for `drive_jobs`, and then a `set_session` for each that is open.
struct budget_started {
  static constexpr bool passes_bound = true;
  budget_actor budget;
};

struct session_started {
  static constexpr bool passes_bound = true;
  std::uint64_t session;
  session_actor actor;
};

struct session_ended {
  static constexpr bool passes_bound = true;
  std::uint64_t session;
  caf::actor_id actor;
};

struct call_progressed {
  call_id id;
  json fields;
};

struct user_asked {
  std::optional<call_id> id;  // Without one, it is for any client that can be asked outside a call.
  side_question question;
};

/// The address of one tenant's connections. It stands outside the tree, and outlasts its restarts.
using router_actor = accepts<budget_started, session_started, session_ended, call_progressed,
                             user_asked, call_answered>;

// The supervisor.

struct start_tenant {
  static constexpr bool passes_bound = true;
  std::uint64_t group;
  router_actor router;
};

struct stop_tenant {
  static constexpr bool passes_bound = true;
  std::uint64_t group;
};

/// Supervises the store and the tenants.
using supervisor_actor = accepts<start_tenant, stop_tenant>;

}  // namespace bulkhead

// Messages never leave the process, so they need no serialisation.
template <class Request>
struct caf::allowed_unsafe_message_type<bulkhead::reply_to<Request>> : std::true_type {};
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::woken)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::add_job)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::find_job)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::list_jobs)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::advance_jobs)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::report_store)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::report_usage)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::find_idle_tenants)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::forget_jobs)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::slot_granted)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::slot_refused)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::wait_answered)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::turn_granted)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::stop_call)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::start_call)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::await_change)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::look_again)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::delegate_call)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::request_slot)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::request_wait)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::request_turn)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::leave_queue)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::slot_returned)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::wait_returned)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::turn_returned)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::set_session)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::drive_jobs)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::budget_started)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::session_started)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::session_ended)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::call_progressed)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::user_asked)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::start_tenant)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::stop_tenant)

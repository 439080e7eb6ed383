#pragma once

#include <any>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <type_traits>
#include <vector>

#include "messages/job.hpp"
#include "messages/runtime_report.hpp"
#include "messages/side_question.hpp"
#include "messages/tool_result.hpp"

namespace bulkhead {

/// What to wait for in a job. The default waits for nothing.
struct job_wait {
  std::function<bool(const job&)> until = [](const job&) { return true; };
  milliseconds patience{0};
  bool follows_output = false;  // `until` depends on `output_bytes`.
  bool cancels = false;         // Have the job cancelled, then wait.
  bool is_open_ended = true;    // If so, the call gives up its slot and counts as a waiter.
  bool follows_effect = false;  // With too many waiters, do not wait: a refusal invites a repeat.
};

/// Asks to do a piece of work whose cost the caller decides.
struct turn_request {
  std::string subject;  // Turns are shared fairly between subjects, so none stalls the rest.
  bool follows_effect = false;  // As in `job_wait`.
};

/// What a tool can ask of the runtime during one call.
///
/// Nothing here blocks: each method goes on in `then`, and a tool uses one at a time. If the call
/// ends first, by cancellation, deadline or crash, `then` is dropped. A `failure` thrown from
/// `work` or `then`, or met by the runtime, becomes the call's answer.
class call {
 public:
  template <class Value>
  using continuation = std::function<void(Value)>;

  virtual void finish(tool_result result) = 0;

  /// Runs `work(stop_token)` on a thread that may block. It can outlive the call, so it must own
  /// what it uses.
  template <class Work, class Then>
  void offload(Work work, Then then) {
    auto result = std::make_shared<std::optional<std::invoke_result_t<Work, std::stop_token>>>();
    run_blocking([work = std::move(work), result](auto stop) { result->emplace(work(stop)); },
                 [then = std::move(then), result]() mutable { then(std::move(**result)); });
  }

  /// Goes on when the next `offload` is within the tenant's budget. A call that holds no slot takes
  /// a waiter's place, and queues for one of a few turns.
  virtual void take_turn(turn_request wanted, std::function<void()> then) = 0;

  /// Commits a job for a keeper to start.
  /// A failure in place of the command is the answer, unless the job's key is a repeat.
  virtual void submit_job(job record, or_failure<launch> command, continuation<job> then) = 0;

  /// Commits a job that is running or has run. Failure is the tool's to handle: it has output.
  virtual void adopt_job(job record, continuation<or_failure<job>> then) = 0;

  /// Goes on with the jobs as they are when the wait is over, for whichever reason, as it is once
  /// one of them is as wanted. A job's name will do for its id, as will the start of that.
  virtual void await_any_job(std::vector<std::string> ids, job_wait wait,
                             continuation<std::vector<job>> then) = 0;
  void await_job(std::string id, job_wait wait, continuation<job> then) {
    await_any_job({std::move(id)}, std::move(wait),
                  [then = std::move(then)](std::vector<job> one) { then(std::move(one.front())); });
  }

  /// Hands the call to the tenant's actor of that kind and key, whose answer ends it. The kind is
  /// one that the runtime was given by `add_delegate`. What `frees_waiters`, as a user's answer
  /// does, is never refused for their number.
  virtual void delegate(std::string_view kind, std::string key, std::any order,
                        bool frees_waiters) = 0;

  /// Tells a client that asked for progress which step the call is at.
  virtual void describe_progress(std::string step) = 0;

  virtual bool can_ask_user() const = 0;
  /// The call goes on at once. Asking the same twice, or where it cannot, does nothing.
  virtual void ask_user(side_question question) = 0;

  virtual void pause(milliseconds time, std::function<void()> then) = 0;

  virtual void list_jobs(job_query query, continuation<job_page> then) = 0;
  virtual void report_runtime(continuation<runtime_report> then) = 0;

 protected:
  ~call() = default;

  virtual void run_blocking(std::function<void(std::stop_token)> work,
                            std::function<void()> then) = 0;
};

}  // namespace bulkhead

#pragma once

#include <caf/actor.hpp>
#include <caf/send.hpp>
#include <mutex>
#include <optional>
#include <string>

#include "base/time.hpp"
#include "messages/side_question.hpp"
#include "messages/tool_result.hpp"

namespace bulkhead {

/// Which call of which session, among those of one tenant.
struct call_id {
  std::uint64_t session;
  std::uint64_t number;
};

struct call_answered {
  static constexpr bool passes_bound = true;
  call_id id;
  tool_result result;
  std::optional<steady_clock::time_point> started_at;
};

/// The duty to answer one call, and where the answer goes.
///
/// Every message and actor that works on the call shares it. If the last of them lets go without an
/// answer, which is what a crash anywhere on the path looks like, the ticket answers
/// `actor_crashed` itself. So exactly one `call_answered` is sent. Thread-safe.
class call_ticket {
 public:
  call_ticket(caf::actor router, call_id id, call_listener client)
      : router(std::move(router)),
        id(id),
        wants_progress(client.wants_progress),
        can_ask_user(client.can_ask_user) {}
  call_ticket(const call_ticket&) = delete;
  call_ticket& operator=(const call_ticket&) = delete;
  ~call_ticket();

  /// From here on the call may have had an effect.
  void note_started();
  /// Whatever failure follows will name this job.
  void note_committed(std::string job_id);

  /// Only the first answer counts.
  void answer(tool_result result);
  bool is_answered();

  const caf::actor router;
  const call_id id;
  const bool wants_progress;
  const bool can_ask_user;

 private:
  std::mutex mutex_;
  bool is_answered_ = false;
  std::optional<steady_clock::time_point> started_at_;
  std::optional<std::string> job_id_;
};

using shared_ticket = std::shared_ptr<call_ticket>;

}  // namespace bulkhead

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bulkhead::call_answered)

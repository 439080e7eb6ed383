#include "messages/call_ticket.hpp"

#include <fmt/core.h>

namespace bulkhead {

call_ticket::~call_ticket() {
  if (is_answered_) return;
  answer(
      {.error = failure{error_class::actor_crashed,
                        started_at_ ? "The actor running this call crashed. The call was not "
                                      "repeated and may have taken effect: check before retrying."
                                    : "An actor crashed before this call started. It had no "
                                      "effect: send it again."}});
}

void call_ticket::note_started() {
  const std::lock_guard lock{mutex_};
  started_at_ = steady_clock::now();
}

void call_ticket::note_committed(std::string job_id) {
  const std::lock_guard lock{mutex_};
  job_id_ = std::move(job_id);
}

bool call_ticket::is_answered() {
  const std::lock_guard lock{mutex_};
  return is_answered_;
}

void call_ticket::answer(tool_result result) {
  const std::lock_guard lock{mutex_};
  if (std::exchange(is_answered_, true)) return;
  if (job_id_ && result.error && !result.structured.contains("job_id")) {
    result.structured["job_id"] = *job_id_;
    result.text += fmt::format("Its job is recorded as {}.", *job_id_);
  }
  caf::anon_send(router, call_answered{id, std::move(result), started_at_});
}

}  // namespace bulkhead

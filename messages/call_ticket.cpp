#include "messages/call_ticket.hpp"

#include <fmt/core.h>

namespace bulkhead {

call_ticket::call_ticket(std::string tool, json arguments, std::stop_token stop, listener client)
    : tool_(std::move(tool)),
      arguments_(std::move(arguments)),
      stop_(std::move(stop)),
      client_(std::move(client)) {}

call_ticket::~call_ticket() {
  if (answered_) return;
  answer(
      {.error = failure{error_class::actor_crashed,
                        started_at_ ? "The actor running this call crashed. The call was not "
                                      "repeated and may have taken effect: check before retrying."
                                    : "An actor crashed before this call started. It had no "
                                      "effect: send it again."}});
}

void call_ticket::note_committed(std::string job_id) {
  const std::lock_guard lock{job_id_mutex_};
  job_id_ = std::move(job_id);
}

void call_ticket::answer(tool_result result) {
  if (answered_.exchange(true)) return;
  if (const std::lock_guard lock{job_id_mutex_};
      job_id_ && result.error && !result.structured.contains("job_id")) {
    result.structured["job_id"] = *job_id_;
    result.text += fmt::format("Its job is recorded as {}.", *job_id_);
  }
  client_.on_answer(std::move(result), started_at_);
}

}  // namespace bulkhead

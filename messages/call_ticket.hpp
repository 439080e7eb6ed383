#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "base/time.hpp"
#include "messages/tool_result.hpp"

namespace bulkhead {

/// One tool call on its way through the actors, and the duty to answer it.
///
/// A ticket is shared by every message and actor that works on the call. If the last of them lets
/// go without an answer, which is what a crash anywhere on the path looks like, the ticket answers
/// `actor_crashed` itself. So `on_answer` runs exactly once. Thread-safe.
class call_ticket {
 public:
  struct listener {
    /// With when the call started, if it did.
    std::function<void(tool_result, std::optional<steady_clock::time_point>)> on_answer;
    std::function<void(json fields)> on_progress;  // Empty if nobody asked.
  };

  call_ticket(std::string tool, json arguments, std::stop_token stop, listener client);
  call_ticket(const call_ticket&) = delete;
  call_ticket& operator=(const call_ticket&) = delete;
  ~call_ticket();

  const std::string& tool() const { return tool_; }
  json take_arguments() { return std::move(arguments_); }

  /// Set when the client cancels or the server shuts down. It passes through no mailbox.
  const std::stop_token& stop() const { return stop_; }

  /// From here on the call may have had an effect.
  void note_started() { started_at_ = steady_clock::now(); }

  /// Whatever failure follows will name this job.
  void note_committed(std::string job_id);

  bool wants_progress() const { return static_cast<bool>(client_.on_progress); }
  void report_progress(json fields) const { client_.on_progress(std::move(fields)); }

  /// Only the first answer counts.
  void answer(tool_result result);

 private:
  const std::string tool_;
  json arguments_;
  const std::stop_token stop_;
  const listener client_;
  std::optional<steady_clock::time_point> started_at_;
  std::atomic<bool> answered_ = false;
  std::mutex job_id_mutex_;
  std::optional<std::string> job_id_;
};

}  // namespace bulkhead

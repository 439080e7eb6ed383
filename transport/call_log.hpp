#pragma once

#include "base/event_log.hpp"
#include "transport/call_metrics.hpp"

namespace bulkhead {

/// One call's two lines in the event log, and its count in the metrics.
class call_log {
 public:
  /// Writes the first line. `metrics` may be null.
  call_log(os::event_log& log, call_metrics* metrics, const std::string& tenant,
           const std::string& tool, const json& request_id, std::string call_id);

  /// What the log keeps of a reply: whether it is whole.
  void note_result(const json& structured);
  void end(std::optional<error_class> error, std::size_t reply_bytes = 0,
           std::optional<steady_clock::time_point> started_at = {});

  const steady_clock::time_point received_at = steady_clock::now();

 private:
  os::event_log& log_;
  call_metrics* metrics_;
  json fields_;
};

}  // namespace bulkhead

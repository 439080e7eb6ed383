#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "messages/mcp.hpp"

namespace bulkhead {

/// What a stream has said about taking it up again on a new connection.
struct resume_point {
  std::string last_event_id;  // Of the last whole event. Empty if it cannot be resumed.
  std::optional<milliseconds> retry;
};

/// Splits one connection's server-sent events into the data of each. The caller bounds how much it
/// is given.
class event_stream_reader {
 public:
  explicit event_stream_reader(resume_point from = {})
      : reached_(std::move(from)), id_(reached_.last_event_id) {}

  /// Consumes `bytes` up to the end of the next event that has data, or all of them.
  std::optional<mcp::frame> take(std::string_view& bytes);

  const resume_point& reached() const { return reached_; }

 private:
  void read_field(std::string_view line);

  resume_point reached_;
  std::string id_;
  std::string line_;
  std::string data_;
  bool is_first_line_ = true;
  bool follows_return_ = false;
};

}  // namespace bulkhead

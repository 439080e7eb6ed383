#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "messages/mcp.hpp"

namespace bulkhead {

/// Splits server-sent events into the data of each. The caller bounds how much it is given.
class event_stream_reader {
 public:
  /// Consumes `bytes` up to the end of the next event that has data, or all of them.
  std::optional<mcp::frame> take(std::string_view& bytes);

 private:
  std::string line_;
  std::string data_;
  bool is_first_line_ = true;
  bool follows_return_ = false;
};

}  // namespace bulkhead

#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "messages/mcp.hpp"

namespace bulkhead {

/// Splits a byte stream into messages, one to a line. Blank lines are skipped.
/// A line past the limit is measured but not kept, so memory stays within that limit.
class line_framer {
 public:
  explicit line_framer(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  /// Consumes `bytes` up to the end of the next message, or all of them if it has not ended.
  std::optional<mcp::frame> take(std::string_view& bytes);

  /// At the end of input: a last message that had no line end.
  std::optional<mcp::frame> finish();

 private:
  std::size_t max_bytes_;
  mcp::frame current_;
};

}  // namespace bulkhead

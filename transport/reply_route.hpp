#pragma once

#include <functional>
#include <optional>
#include <string>

#include "messages/mcp.hpp"

namespace bulkhead {

/// Where the messages for one request go.
struct reply_route {
  std::function<void(std::string)> notify;  // A notification, which may be dropped.
  /// Called exactly once: with the reply, or with nothing if none is due.
  std::function<void(std::optional<std::string>)> finish;
  std::function<void(const mcp::rpc_error&)> on_error;  // If set, it is told before `finish`.
};

}  // namespace bulkhead

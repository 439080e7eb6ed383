#pragma once

/// Messages that the program makes up itself, on either side of a connection.

#include "messages/mcp.hpp"
#include "messages/task.hpp"

namespace bulkhead::mcp {

inline json notification(const std::string& method, json params = json::object()) {
  json message{{"jsonrpc", "2.0"}, {"method", method}};
  message["params"] = std::move(params);
  return message;
}

inline request tool_call(json id, era wire_era, std::string_view tool, json arguments) {
  return {
      std::move(id), wire_era, "tools/call", {{"name", tool}, {"arguments", std::move(arguments)}}};
}

/// A tenant that is over its limits must still be able to make these calls.
inline bool stops_a_job(std::string_view tool_or_method) {
  return tool_or_method == "job_cancel" || tool_or_method == task_method::cancel;
}

}  // namespace bulkhead::mcp

#pragma once

#include <string>

#include "app/server.hpp"

namespace bulkhead::cli {

struct call_reply {
  std::string text;
  json structured;
  bool is_error = false;
};

/// From the `result` of a `tools/call`.
call_reply reply_from(json result);
/// Makes a tool call by the path that a client's takes, and runs the loop until it is answered.
call_reply call_tool(workspace_server& server, const std::string& tool, const json& arguments,
                     bool is_outside = false);

/// Prints the text or the structure, and returns the exit status.
int print_reply(const call_reply& reply, bool as_json);

}  // namespace bulkhead::cli

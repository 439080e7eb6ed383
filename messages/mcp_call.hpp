#pragma once

/// The MCP requests that the actors answer: tool calls, tasks in both of their designs, and what
/// goes on to outside servers.

#include <string>
#include <variant>

#include "messages/mcp.hpp"

namespace bulkhead::mcp {

enum class reply_form {
  tool_result,
  new_task,               // The client asked for one.
  new_task_if_preferred,  // The client would take one.
  relayed_tool,
  relayed_typed_tool,  // Clients hold even a failure's structure to its output schema.
  task,
  cancelled_task,
  task_result,
  task_list,
  acknowledgement,
  prompt,
  resource,
};

struct call {
  std::string name;  // Of a tool, or else a method.
  json arguments;
  reply_form form = reply_form::tool_result;

  bool is_tool_call() const { return form < reply_form::task; }
};

bool is_call(const request& asked);

/// `has_tasks`: whether we have declared tasks, in the request's era.
std::variant<call, rpc_error> decode_call(request& asked, bool has_tasks);

std::string encode_reply(const json& id, era wire_era, reply_form form, tool_result result);

}  // namespace bulkhead::mcp

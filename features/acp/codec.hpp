#pragma once

/// The Agent Client Protocol, version 1, as far as a relay must understand it.

#include "messages/mcp.hpp"

namespace bulkhead::acp {

inline constexpr int protocol_version = 1;
inline constexpr std::size_t max_event_bytes = std::size_t{256} * 1024;

namespace method {
inline constexpr const char* create = "terminal/create";
inline constexpr const char* output = "terminal/output";
inline constexpr const char* wait = "terminal/wait_for_exit";
inline constexpr const char* kill = "terminal/kill";
inline constexpr const char* release = "terminal/release";
inline constexpr const char* read = "fs/read_text_file";
inline constexpr const char* write = "fs/write_text_file";
inline constexpr const char* permission = "session/request_permission";
inline constexpr const char* update = "session/update";
inline constexpr const char* cancel = "$/cancel_request";
}  // namespace method

/// ACP shares JSON-RPC's codes and `resource_not_found` with MCP, and adds one.
using mcp::error_code;
inline constexpr error_code request_cancelled{-32800};

/// One message, reduced to what JSON-RPC defines, so that both sides read it as we did.
struct event {
  enum class form { request, notification, result, error };

  event::form shape;
  json id;
  std::string method;
  json payload;  // The params, the result or the error.

  bool is_response() const { return shape == form::result || shape == form::error; }
};

/// A line that is no event.
struct refusal {
  event error;
  bool was_response;  // Then the error is for whoever awaits it, and not for its sender.
};

std::variant<event, refusal> decode(const mcp::frame& line);
std::string encode(const event& message);

event result_for(json id, json result);
event error_for(json id, error_code code, std::string message, json data = nullptr);

/// From the `error` of a tool's result.
event error_for(json id, const json& failed);

/// For the audit chain. It is one of our own words, since a sender chooses its method's name.
std::string_view kind_of(const event& message);

}  // namespace bulkhead::acp

#pragma once

/// The MCP wire format as a client sees it, for speaking to outside servers.

#include <cstdint>
#include <string>
#include <variant>

#include "messages/mcp_envelope.hpp"

namespace bulkhead::mcp {

/// How one of our requests ended.
struct reply {
  enum outcome {
    result,
    error,         // `body` has an integer `code` and a `message`.
    wants_input,   // The request is to be repeated, with answers to `body`'s `inputRequests`.
    fault,         // No usable reply came. `body` is a phrase that says why.
    session_gone,  // The same, and the server says that it did not run the request.
  };

  std::int64_t id = 0;
  reply::outcome kind = fault;
  json body;
  std::size_t bytes = 0;
};

struct progress_note {
  std::int64_t id;  // Our tokens are our ids.
  json fields;      // `progress`, and perhaps `total` and `message`.
};

struct lists_changed {};

struct server_request {
  json id;
  std::string method;
  json params;
};

using server_message = std::variant<reply, progress_note, lists_changed, server_request, ignorable>;

/// Whatever is not understood is ignorable, and so goes no further.
server_message decode_from_server(const frame& input);

inline constexpr const char* elicit_method = "elicitation/create";

/// The only one that we may have is to put a form to the user.
json client_capabilities(bool takes_forms);

json initialize_params(const json& capabilities);
json request_to_server(std::int64_t id, era wire_era, const std::string& method, json params,
                       const json& capabilities, bool wants_progress);
json response_to(const json& id, json result);

/// All but `ping` is an unknown method.
json answer_to(const server_request& asked);

}  // namespace bulkhead::mcp

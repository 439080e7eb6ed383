#pragma once

/// What Streamable HTTP adds to MCP's messages: headers that repeat the body, and status codes.

#include <optional>

#include "messages/http.hpp"
#include "messages/mcp.hpp"

namespace bulkhead::mcp {

inline constexpr const char* revision_header = "MCP-Protocol-Version";
inline constexpr const char* session_header = "Mcp-Session-Id";

/// `decode`, with the checks of the headers.
message decode_with_headers(json value, const http::header_list& headers);

/// For a request of the stateless era: `Mcp-Method` and `Mcp-Name`.
http::header_list mirror_of(const json& request);
/// Any text, as a header can hold it.
std::string header_value(const std::string& text);

/// In the handshake era a 404 would tell the client that its session is gone.
unsigned status_of(const rpc_error& error, era wire_era);

}  // namespace bulkhead::mcp

#pragma once

/// The MCP wire format, in both eras: JSON-RPC envelopes in, results and errors out.

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/json.hpp"
#include "base/time.hpp"
#include "messages/json_outline.hpp"
#include "messages/tool_result.hpp"

namespace bulkhead::mcp {

extern const std::string_view server_version;
inline constexpr std::string_view stateless_revision = "2026-07-28";
inline constexpr std::string_view batching_revision = "2025-03-26";
inline constexpr std::string_view tasks_revision =
    "2025-11-25";  // The one that has them in its core.
inline constexpr const char* tasks_extension = "io.modelcontextprotocol/tasks";
inline constexpr const char* revision_key = "io.modelcontextprotocol/protocolVersion";
inline constexpr const char* server_info_key = "io.modelcontextprotocol/serverInfo";
inline constexpr const char* capabilities_key = "io.modelcontextprotocol/clientCapabilities";

inline constexpr std::size_t max_json_depth = 128;
/// A parsed value takes far more memory than its text, so bytes alone do not bound a request.
inline constexpr std::size_t max_json_values = 100'000;

enum class error_code {
  parse_error = -32700,
  invalid_request = -32600,
  method_not_found = -32601,
  invalid_params = -32602,
  internal_error = -32603,
  resource_not_found = -32002,  // In the handshake era only.
  header_mismatch = -32020,
  missing_capability = -32021,
  unsupported_revision = -32022,
};

struct rpc_error {
  json id;  // Null when it could not be read.
  error_code code;
  std::string message;
  json data = nullptr;
};

/// Decided for each request, never for a connection.
enum class era { handshake, stateless };

struct request {
  json id;
  mcp::era era;
  std::string method;
  json params;          // An object.
  json progress_token;  // Null if the client wants no progress.
};

struct cancellation {
  json request_id;
};

/// To a request of ours.
struct response {
  json id;
  json result;  // Null for an error.
};

/// Other notifications.
struct ignorable {};

using message = std::variant<request, cancellation, response, ignorable, rpc_error>;

/// One message as its transport framed it.
struct frame {
  std::string text;  // Empty if oversized.
  json_outline outline;
  std::optional<std::size_t> exceeded_limit;  // The size limit, if the message was larger.
};

frame frame_of(std::string text);

std::variant<json, rpc_error> parse(const frame& input);
/// `is_stateless` if the transport says so. Otherwise the message itself does.
message decode(json value, bool is_stateless = false);
bool is_revision(std::string_view name);
rpc_error unsupported_revision(const json& id, std::string_view requested);
rpc_error unknown_method(const request& asked);

/// The revision to answer `initialize` with.
std::string_view negotiate(const json& initialize_params);

struct features {
  bool tasks = false;
  bool changing_lists = false;
  bool every_kind = false;  // There are resources and prompts too.
};

json initialize_result(std::string_view revision, std::string_view instructions, features offered);
json discover_result(std::string_view instructions, features offered);
json list_result(const char* key, json items, era wire_era, features offered);
json call_result(tool_result result);

std::string encode_result(const json& id, era wire_era, json result);
std::string encode_error(const rpc_error& error);
/// `fields` has `progress`, and perhaps `total` and `message`.
std::string encode_progress(const json& token, json fields);

}  // namespace bulkhead::mcp

#pragma once

/// A2A 1.0 in its JSON-RPC binding: requests in, tasks and errors out.

#include "messages/mcp.hpp"

namespace bulkhead::a2a {

inline constexpr std::size_t max_task_bytes = std::size_t{1} << 20;
inline constexpr std::size_t max_task_parts = 64;

/// JSON-RPC's codes, and those that A2A adds.
using mcp::error_code;
inline constexpr error_code task_not_found{-32001};
inline constexpr error_code task_not_cancelable{-32002};
inline constexpr error_code push_not_supported{-32003};
inline constexpr error_code unsupported_operation{-32004};
inline constexpr error_code version_not_supported{-32009};

/// A failure that A2A has a code for.
struct error : failure {
  error(error_code code, std::string message);
  error_code code;
};

enum class task_state { quarantined, completed, rejected, cancelled };

std::string_view name_of(task_state state);
std::string_view wire_name_of(task_state state);

/// All of a task but its content, which may be large.
struct task {
  std::string id;
  std::string context_id;
  std::string caller;
  task_state state = task_state::quarantined;
  std::string reason;  // The operator's, for a rejection.
  timestamp created_at;
  timestamp updated_at;
  std::vector<std::string> message_keys;  // The hashes of its messages' ids.
  std::size_t parts = 0;
  std::size_t bytes = 0;

  bool is_final() const { return state != task_state::quarantined; }
};

struct task_content {
  json history = json::array();
  json artifacts = json::array();
};

struct message {
  std::string id;
  std::optional<std::string> context_id;
  std::optional<std::string> task_id;
  json fields;  // As it came.
};

/// How much of a task's content a caller wants.
struct view {
  std::optional<std::size_t> history_length;
  bool has_artifacts = true;
};

struct task_query {
  std::optional<std::string> context_id;
  std::optional<std::string> state;          // As on the wire.
  std::optional<std::string> changed_since;  // As `iso8601` writes it.
  std::size_t page_size;
  std::string page_token;
};

struct request {
  enum class kind { send, get, cancel, subscribe, list };

  request::kind method;
  bool streams = false;
  a2a::view view;
  a2a::message message;  // Each of these three is for the methods that take it.
  std::string task_id;
  task_query query;
};

/// `version` is what the transport was told. Throws `error`.
request decode(const json& envelope, std::string_view version);

json encode(const task& shown, task_content content, const view& wanted);

/// What follows the task on a stream, once it is final.
std::vector<json> last_events(const task& ended, const json& artifacts);

json agent_card(const std::string& url);

std::string encode_result(const json& id, const json& result);
std::string encode_error(const json& id, const failure& failed);

}  // namespace bulkhead::a2a

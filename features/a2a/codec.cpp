#include "features/a2a/codec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "app/times.hpp"
#include "base/base64.hpp"
#include "base/utf8.hpp"

namespace bulkhead::a2a {
namespace {

constexpr std::size_t max_id_bytes = 256;

constexpr std::array<std::string_view, 4> state_names{"quarantined", "completed", "rejected",
                                                      "cancelled"};

/// Ours first, in the order of `task_state`.
constexpr std::array<std::string_view, 8> wire_states{
    "TASK_STATE_AUTH_REQUIRED",  "TASK_STATE_COMPLETED", "TASK_STATE_REJECTED",
    "TASK_STATE_CANCELED",       "TASK_STATE_SUBMITTED", "TASK_STATE_WORKING",
    "TASK_STATE_INPUT_REQUIRED", "TASK_STATE_FAILED"};

[[noreturn]] void refuse(std::string_view name, std::string_view requirement) {
  throw error{error_code::invalid_params, fmt::format("`{}` must be {}.", name, requirement)};
}

/// As in protobuf, an empty string is an absent one.
std::optional<std::string> optional_name(const json& fields, const char* key) {
  const auto& value = member(fields, key);
  if (value.is_null() || value == "") return std::nullopt;
  if (!value.is_string() || value.get_ref<const std::string&>().size() > max_id_bytes)
    refuse(key, fmt::format("a string of at most {} bytes", max_id_bytes));
  return value;
}

std::string required_name(const json& fields, const char* key) {
  if (auto name = optional_name(fields, key)) return std::move(*name);
  refuse(key, "given");
}

std::optional<std::size_t> optional_count(const json& fields, const char* key) {
  const auto& value = member(fields, key);
  if (value.is_null()) return std::nullopt;
  if (!value.is_number_unsigned()) refuse(key, "a whole number, 0 or more");
  return value;
}

bool is_part(const json& part) {
  std::size_t contents = part.contains("data") ? 1 : 0;
  for (const char* key : {"text", "raw", "url"}) {
    if (member(part, key).is_string()) ++contents;
  }
  for (const char* key : {"text", "raw", "url", "mediaType", "filename"}) {
    if (const auto& value = member(part, key); !value.is_null() && !value.is_string()) return false;
  }
  return contents == 1;
}

message message_from(const json& fields) {
  if (!fields.is_object()) refuse("message", "an object");
  if (const auto& role = member(fields, "role"); role != "ROLE_USER" && role != 1)
    refuse("role", "ROLE_USER");
  const auto& parts = member(fields, "parts");
  if (!parts.is_array() || parts.empty() || parts.size() > max_task_parts)
    refuse("parts", fmt::format("a list of 1 to {} parts", max_task_parts));
  if (!std::all_of(parts.begin(), parts.end(), is_part))
    refuse("parts", "objects, each with just one of `text`, `raw`, `url` and `data`");
  for (const auto& part : parts) {
    if (const auto& raw = member(part, "raw");
        raw.is_string() && !is_base64(raw.get_ref<const std::string&>()))
      refuse("raw", "base64");
  }
  return {required_name(fields, "messageId"), optional_name(fields, "contextId"),
          optional_name(fields, "taskId"), fields};
}

/// Padded or cut to milliseconds, so that it compares as text.
std::string time_from(const std::string& written) {
  const auto time = written.ends_with('Z') ? cli::parse_time(written) : std::nullopt;
  if (!time) refuse("statusTimestampAfter", "a time in UTC, such as 2026-01-31T09:15:00Z");
  return iso8601(*time);
}

task_query query_from(const json& params) {
  task_query query{optional_name(params, "contextId"), optional_name(params, "status"),
                   optional_name(params, "statusTimestampAfter"),
                   optional_count(params, "pageSize").value_or(50),
                   optional_name(params, "pageToken").value_or("")};
  if (query.page_size < 1 || query.page_size > 100) refuse("pageSize", "from 1 to 100");
  // The second is what the official JavaScript client sends for none.
  if (query.state == "TASK_STATE_UNSPECIFIED" || query.state == "UNRECOGNIZED") query.state.reset();
  if (query.state && std::count(wire_states.begin(), wire_states.end(), *query.state) == 0)
    refuse("status", "a state, such as TASK_STATE_COMPLETED");
  if (query.changed_since) query.changed_since = time_from(*query.changed_since);
  return query;
}

json status_of(const task& shown) {
  json status{{"state", wire_name_of(shown.state)}, {"timestamp", iso8601(shown.updated_at)}};
  const auto text =
      shown.is_final()
          ? shown.reason
          : "This task is quarantined and awaits the operator. Nothing has been run or "
            "fetched. Ask with GetTask, or wait with SubscribeToTask.";
  if (text.empty()) return status;
  status["message"] = {{"messageId", fmt::format("{}-{}", shown.id, name_of(shown.state))},
                       {"role", "ROLE_AGENT"},
                       {"taskId", shown.id},
                       {"contextId", shown.context_id},
                       {"parts", json::array({{{"text", text}}})}};
  return status;
}

error_class class_of(error_code code) {
  if (code == task_not_found) return error_class::not_found;
  const bool is_too_late = code == task_not_cancelable || code == unsupported_operation;
  return is_too_late ? error_class::conflict : error_class::invalid_argument;
}

}  // namespace

error::error(error_code code, std::string message)
    : failure(class_of(code), std::move(message)), code(code) {}

std::string_view name_of(task_state state) {
  return state_names.at(static_cast<std::size_t>(state));
}

std::string_view wire_name_of(task_state state) {
  return wire_states.at(static_cast<std::size_t>(state));
}

request decode(const json& envelope, std::string_view version) {
  const auto& id = member(envelope, "id");
  const auto& name = member(envelope, "method");
  if (member(envelope, "jsonrpc") != "2.0" || !name.is_string() ||
      !(id.is_string() || id.is_number()))
    throw error{error_code::invalid_request,
                R"(A request is one object with "jsonrpc": "2.0", an "id" and a "method".)"};
  if (version != "1.0" && !version.starts_with("1.0."))
    throw error{version_not_supported,
                "Only A2A 1.0 is spoken here. Send the header A2A-Version: 1.0."};
  const auto& params = member(envelope, "params");
  if (!params.is_null() && !params.is_object()) refuse("params", "an object");

  using kind = request::kind;
  if (name == "SendMessage" || name == "SendStreamingMessage") {
    return {kind::send,
            name != "SendMessage",
            {optional_count(member(params, "configuration"), "historyLength")},
            message_from(member(params, "message"))};
  }
  const auto history_length = optional_count(params, "historyLength");
  const auto on_task = [&](kind method) {
    return request{
        method, method == kind::subscribe, {history_length}, {}, required_name(params, "id")};
  };
  if (name == "GetTask") return on_task(kind::get);
  if (name == "CancelTask") return on_task(kind::cancel);
  if (name == "SubscribeToTask") return on_task(kind::subscribe);
  if (name == "ListTasks") {
    return {.method = kind::list,
            .view = {history_length, member(params, "includeArtifacts") == true},
            .query = query_from(params)};
  }
  if (name == "GetExtendedAgentCard")
    throw error{unsupported_operation, "There is no extended card."};
  if (name.get_ref<const std::string&>().find("TaskPushNotificationConfig") != std::string::npos)
    throw error{push_not_supported, "There are no push notifications. Use SubscribeToTask."};
  throw error{error_code::method_not_found,
              fmt::format("Unknown method {}.", in_quotes(name.get<std::string>()))};
}

json encode(const task& shown, task_content content, const view& wanted) {
  json fields{{"id", shown.id},
              {"contextId", shown.context_id},
              {"status", status_of(shown)},
              {"metadata", {{"trusted", false}, {"quarantined", true}}}};
  auto& history = content.history;
  const auto kept = std::min(wanted.history_length.value_or(history.size()), history.size());
  history.erase(history.begin(), history.end() - static_cast<std::ptrdiff_t>(kept));
  if (!history.empty()) fields["history"] = std::move(history);
  if (wanted.has_artifacts && !content.artifacts.empty())
    fields["artifacts"] = std::move(content.artifacts);
  return fields;
}

std::vector<json> last_events(const task& ended, const json& artifacts) {
  std::vector<json> events;
  const auto add = [&](const char* kind, json fields) {
    fields.update({{"taskId", ended.id}, {"contextId", ended.context_id}});
    events.emplace_back()[kind] = std::move(fields);
  };
  for (const auto& each : artifacts)
    add("artifactUpdate", {{"artifact", each}, {"lastChunk", true}});
  add("statusUpdate", {{"status", status_of(ended)}});
  return events;
}

json agent_card(const std::string& url) {
  const auto modes = json::array({"text/plain", "application/json", "application/octet-stream"});
  json card{
      {"name", "Bulkhead"},
      {"description", "An inbox that a person reads. Nothing that is sent here is run or fetched."},
      {"version", mcp::server_version},
      {"capabilities", {{"streaming", true}, {"pushNotifications", false}}},
      {"defaultInputModes", modes},
      {"defaultOutputModes", modes}};
  card["supportedInterfaces"][0] = {
      {"url", url}, {"protocolBinding", "JSONRPC"}, {"protocolVersion", "1.0"}};
  card["skills"][0] = {
      {"id", "ask-operator"},
      {"name", "Ask the operator"},
      {"tags", json::array({"inbox"})},
      {"description", "Holds a message in quarantine until the operator replies or rejects it."}};
  card["securitySchemes"]["bearer"]["httpAuthSecurityScheme"]["scheme"] = "Bearer";
  card["securityRequirements"][0]["schemes"]["bearer"]["list"] = json::array();
  return card;
}

std::string encode_result(const json& id, const json& result) {
  return fmt::format(R"({{"jsonrpc":"2.0","id":{},"result":{}}})", to_line(id), to_line(result));
}

std::string encode_error(const json& id, const failure& failed) {
  const auto* coded = dynamic_cast<const error*>(&failed);
  return to_line({{"jsonrpc", "2.0"},
                  {"id", id},
                  {"error",
                   {{"code", coded != nullptr ? coded->code : error_code::internal_error},
                    {"message", failed.message}}}});
}

}  // namespace bulkhead::a2a

#include "messages/mcp_call.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "messages/mcp_items.hpp"

namespace bulkhead::mcp {
namespace {

constexpr milliseconds poll_interval{1000};

struct task_route {
  mcp::era era;
  std::string_view method;
  const char* call;
  reply_form form;
};

constexpr std::array<task_route, 7> task_routes{{
    {era::handshake, "tasks/get", task_method::get, reply_form::task},
    {era::handshake, "tasks/result", task_method::result, reply_form::task_result},
    {era::handshake, "tasks/cancel", task_method::cancel, reply_form::cancelled_task},
    {era::handshake, "tasks/list", task_method::list, reply_form::task_list},
    {era::stateless, "tasks/get", task_method::get, reply_form::task},
    {era::stateless, "tasks/cancel", task_method::cancel, reply_form::acknowledgement},
    // No task asks for input, so there is only the id to check.
    {era::stateless, "tasks/update", task_method::get, reply_form::acknowledgement},
}};

const task_route* route_of(const request& asked) {
  const auto* found = std::find_if(task_routes.begin(), task_routes.end(), [&](const auto& each) {
    return each.era == asked.era && each.method == asked.method;
  });
  return found == task_routes.end() ? nullptr : found;
}

bool declares_extension(const request& asked) {
  const auto& capabilities = member(member(asked.params, "_meta"), capabilities_key);
  return member(capabilities, "extensions").contains(tasks_extension);
}

std::variant<call, rpc_error> decode_tool_call(request& asked, bool has_tasks) {
  const auto& name = asked.params["name"];
  auto& arguments = asked.params["arguments"];
  if (!name.is_string() || !(arguments.is_object() || arguments.is_null())) {
    return rpc_error{asked.id, error_code::invalid_params,
                     R"(tools/call takes "name", a string, and "arguments", an object.)"};
  }
  call decoded{name.get<std::string>(), std::move(arguments)};
  if (has_tasks && asked.era == era::handshake && member(asked.params, "task").is_object()) {
    decoded.form = reply_form::new_task;
  } else if (has_tasks && declares_extension(asked)) {
    decoded.form = reply_form::new_task_if_preferred;
  }
  return decoded;
}

json fields_of(const task& shown, era wire_era) {
  constexpr std::array status_names{"working", "completed", "failed", "cancelled"};
  const bool is_extension = wire_era == era::stateless;
  // The extension keeps `failed` for JSON-RPC errors.
  const auto status = is_extension && shown.status == task::failed ? task::completed : shown.status;
  return {{"taskId", shown.id},
          {"status", status_names.at(status)},
          {"statusMessage", shown.message},
          {"createdAt", iso8601(shown.created_at)},
          {"lastUpdatedAt", iso8601(shown.updated_at)},
          {is_extension ? "ttlMs" : "ttl",
           shown.time_to_live ? json(shown.time_to_live->count()) : json{}},
          {is_extension ? "pollIntervalMs" : "pollInterval", poll_interval.count()}};
}

json new_task(task created, era wire_era) {
  created.status =
      task::working;  // As every task must begin. How it ended is for tasks/get to say.
  auto fields = fields_of(created, wire_era);
  if (wire_era == era::handshake) return {{"task", std::move(fields)}};
  fields["resultType"] = "task";
  return fields;
}

json current_task(tool_result result, era wire_era) {
  auto fields = fields_of(result.tasks.at(0), wire_era);
  if (wire_era == era::stateless && fields["status"] == "completed") {
    fields["result"] = call_result(std::move(result));
    fields["result"]["resultType"] = "complete";
  }
  return fields;
}

json task_result(tool_result result) {
  const auto id = result.tasks.at(0).id;
  auto encoded = call_result(std::move(result));
  encoded["_meta"]["io.modelcontextprotocol/related-task"]["taskId"] = id;
  return encoded;
}

json task_list(const tool_result& result) {
  auto encoded = json::object({{"tasks", json::array()}});
  for (const auto& each : result.tasks) encoded["tasks"].push_back(fields_of(each, era::handshake));
  set_if_present(encoded, "nextCursor",
                 get_if_present<std::string>(result.structured, "next_cursor"));
  return encoded;
}

/// The replies about tasks, prompts and resources have no room for a failed call.
rpc_error as_rpc_error(const json& id, tool_result failed) {
  const auto kind = failed.error->kind;
  const bool is_the_requests_fault =
      kind == error_class::invalid_argument || kind == error_class::timeout_over_limit ||
      kind == error_class::not_found || kind == error_class::conflict;
  auto encoded = call_result(std::move(failed));
  return {id, is_the_requests_fault ? error_code::invalid_params : error_code::internal_error,
          encoded["content"][0]["text"], std::move(encoded["structuredContent"])};
}

std::variant<call, rpc_error> decode_item_use(const request& asked, const item_kind& kind) {
  const auto& name = member(asked.params, kind.use_key());
  const auto& arguments = member(asked.params, "arguments");
  if (!name.is_string() || !(arguments.is_object() || arguments.is_null())) {
    return rpc_error{asked.id, error_code::invalid_params,
                     fmt::format(R"({} takes "{}", a string. Any "arguments" are an object.)",
                                 asked.method, kind.use_key())};
  }
  call decoded{asked.method,
               {{kind.use_key(), name}},
               kind.takes_prefix() ? reply_form::prompt : reply_form::resource};
  if (arguments.is_object()) decoded.arguments["arguments"] = arguments;
  return decoded;
}

/// The stateless era's own codes would blame our client for our request, and it has dropped one.
rpc_error relayed_error(const json& id, era wire_era, const json& error) {
  auto code = static_cast<error_code>(error["code"].get<int>());
  if (code <= error_code::header_mismatch && code > static_cast<error_code>(-32100))
    code = error_code::internal_error;
  if (code == error_code::resource_not_found && wire_era == era::stateless)
    code = error_code::invalid_params;
  return {id, code, error["message"], member(error, "data")};
}

json relayed_result(json result, era wire_era, reply_form form) {
  for (const char* of_its_era : {"resultType", "ttlMs", "cacheScope"}) result.erase(of_its_era);
  if (auto& meta = result["_meta"]; meta.is_object()) meta.erase(server_info_key);
  if (!result["_meta"].is_object() || result["_meta"].empty()) result.erase("_meta");
  if (wire_era == era::handshake && !member(result, "structuredContent").is_object())
    result.erase("structuredContent");
  if (wire_era == era::stateless && form == reply_form::resource)
    result.update({{"ttlMs", 0}, {"cacheScope", "private"}});
  if (form < reply_form::task) result.emplace("content", json::array());
  return result;
}

json failure_without_structure(tool_result failed) {
  auto encoded = call_result(std::move(failed));
  encoded["_meta"]["bulkhead/error"] = encoded["structuredContent"]["error"];
  encoded.erase("structuredContent");
  return encoded;
}

}  // namespace

bool is_call(const request& asked) {
  return kind_with(&item_kind::use_method, asked.method) != nullptr || route_of(asked) != nullptr;
}

std::variant<call, rpc_error> decode_call(request& asked, bool has_tasks) {
  const auto* kind = kind_with(&item_kind::use_method, asked.method);
  if (kind == &tool_kind) return decode_tool_call(asked, has_tasks);
  if (kind != nullptr) return decode_item_use(asked, *kind);
  const auto* route = route_of(asked);
  if (!has_tasks) return unknown_method(asked);
  if (asked.era == era::stateless && !declares_extension(asked)) {
    return rpc_error{
        asked.id,
        error_code::missing_capability,
        fmt::format("{} needs the extension {} in the client's capabilities.", asked.method,
                    tasks_extension),
        {{"requiredCapabilities", {{"extensions", {{tasks_extension, json::object()}}}}}}};
  }
  const auto* key = route->form == reply_form::task_list ? "cursor" : "taskId";
  return call{route->call, {{key, std::move(asked.params[key])}}, route->form};
}

std::string encode_reply(const json& id, era wire_era, reply_form form, tool_result result) {
  const auto encoded = [&](json body) { return encode_result(id, wire_era, std::move(body)); };
  if (result.relayed.contains("error"))
    return encode_error(relayed_error(id, wire_era, result.relayed["error"]));
  if (result.relayed.contains("result"))
    return encoded(relayed_result(std::move(result.relayed["result"]), wire_era, form));
  if (form == reply_form::relayed_typed_tool)
    return encoded(failure_without_structure(std::move(result)));
  if (form == reply_form::tool_result || form == reply_form::relayed_tool ||
      (form == reply_form::new_task_if_preferred && !result.prefers_task)) {
    return encoded(call_result(std::move(result)));
  }
  // With a task, an error is the job's own ending; or a late cancel, which the extension allows.
  if (result.error && (result.tasks.empty() || form == reply_form::cancelled_task)) {
    return encode_error(as_rpc_error(id, std::move(result)));
  }
  switch (form) {
    case reply_form::cancelled_task:
    case reply_form::task:
      return encoded(current_task(std::move(result), wire_era));
    case reply_form::task_result:
      return encoded(task_result(std::move(result)));
    case reply_form::task_list:
      return encoded(task_list(result));
    case reply_form::acknowledgement:
      return encoded(json::object());
    default:
      return encoded(new_task(result.tasks.at(0), wire_era));
  }
}

}  // namespace bulkhead::mcp

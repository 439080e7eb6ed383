#include "features/acp/codec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace bulkhead::acp {
namespace {

constexpr std::array known_methods{"initialize",
                                   "authenticate",
                                   "logout",
                                   "session/new",
                                   "session/load",
                                   "session/resume",
                                   "session/list",
                                   "session/close",
                                   "session/delete",
                                   "session/prompt",
                                   "session/cancel",
                                   "session/set_mode",
                                   "session/set_config_option",
                                   "elicitation/create",
                                   "elicitation/complete",
                                   method::output,
                                   method::wait,
                                   method::kill,
                                   method::release,
                                   method::read,
                                   method::update,
                                   method::cancel};

}  // namespace

std::variant<event, refusal> decode(const mcp::frame& line) {
  auto parsed = mcp::parse(line);
  if (const auto* error = std::get_if<mcp::rpc_error>(&parsed)) {
    return refusal{
        error_for(error->id, error->code,
                  line.exceeded_limit
                      ? fmt::format("Bulkhead refused a message over the limit of {} bytes.",
                                    max_event_bytes)
                      : error->message),
        !error->id.is_null() && !line.outline.has_method()};
  }
  auto& value = std::get<json>(parsed);
  const auto& id = member(value, "id");
  const bool has_id = id.is_string() || id.is_number();
  if (const auto& name = member(value, "method"); name.is_string() && (has_id || id.is_null())) {
    return event{has_id ? event::form::request : event::form::notification, id, name,
                 std::move(value["params"])};
  }
  if (member(value, "error").is_object())
    return event{event::form::error, id, {}, std::move(value["error"])};
  if (has_id && value.contains("result"))
    return event{event::form::result, id, {}, std::move(value["result"])};
  return refusal{
      error_for(
          has_id ? id : json{}, error_code::invalid_request,
          "Bulkhead refused a message that is no JSON-RPC request, notification or response."),
      has_id && !value.contains("method")};
}

std::string encode(const event& message) {
  std::string line = R"({"jsonrpc":"2.0")";
  const auto add = [&](const char* key, const json& value) {
    line += fmt::format(R"(,"{}":{})", key, to_line(value));
  };
  if (message.shape != event::form::notification) add("id", message.id);
  if (message.is_response()) {
    add(message.shape == event::form::result ? "result" : "error", message.payload);
  } else {
    add("method", message.method);
    if (!message.payload.is_null()) add("params", message.payload);
  }
  return line + '}';
}

event result_for(json id, json result) {
  return {event::form::result, std::move(id), {}, std::move(result)};
}

event error_for(json id, error_code code, std::string message, json data) {
  json error{{"code", code}, {"message", std::move(message)}};
  if (!data.is_null()) error["data"] = std::move(data);
  return {event::form::error, std::move(id), {}, std::move(error)};
}

event error_for(json id, const json& failed) {
  const auto& kind = failed.at("class");
  const auto code = kind == name_of(error_class::not_found) ? error_code::resource_not_found
                    : kind == name_of(error_class::invalid_argument) ? error_code::invalid_params
                                                                     : error_code::internal_error;
  return error_for(std::move(id), code, failed.at("message"), {{"class", kind}});
}

std::string_view kind_of(const event& message) {
  if (message.is_response()) return message.shape == event::form::result ? "result" : "error";
  if (message.method == method::create) return "tool_call";
  if (message.method == method::write) return "file_change";
  if (message.method == method::permission) return "permission_request";
  const auto& update = member(member(message.payload, "update"), "sessionUpdate");
  if (message.method == method::update && (update == "tool_call" || update == "tool_call_update"))
    return "tool_call_notice";
  const auto* known = std::find(known_methods.begin(), known_methods.end(), message.method);
  return known != known_methods.end() ? *known : "other";
}

}  // namespace bulkhead::acp

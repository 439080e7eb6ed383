#include "messages/mcp.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/base64.hpp"
#include "base/utf8.hpp"
#include "messages/mcp_envelope.hpp"

namespace bulkhead::mcp {

const std::string_view server_version = BULKHEAD_VERSION;

namespace {

constexpr std::array<std::string_view, 5> revisions{stateless_revision, tasks_revision,
                                                    "2025-06-18", batching_revision, "2024-11-05"};

bool is_id(const json& value) {
  return value.is_string() || value.is_number_integer();
}

rpc_error refusal(const frame& input, error_code code, std::string message) {
  const auto id = json::parse(input.outline.id_text(), nullptr, false);
  return {is_id(id) ? id : json{}, code, std::move(message)};
}

std::optional<rpc_error> check_stateless_meta(const json& id, const json& meta) {
  const auto& revision = member(meta, revision_key);
  if (!revision.is_string() || !member(meta, capabilities_key).is_object()) {
    return rpc_error{id, error_code::invalid_params,
                     fmt::format("params._meta needs {} (a string) and {} (an object).",
                                 revision_key, capabilities_key)};
  }
  if (const auto& name = revision.get_ref<const std::string&>(); !is_revision(name))
    return unsupported_revision(id, name);
  return std::nullopt;
}

json server_info() {
  return {{"name", "bulkhead"}, {"title", "Bulkhead"}, {"version", server_version}};
}

json capabilities(std::string_view revision, features has) {
  const auto yes = json::object();
  json offered{{"tools", yes}};
  if (has.every_kind) offered.update({{"prompts", yes}, {"resources", yes}});
  for (auto& list : offered) {
    if (has.changing_lists) list["listChanged"] = true;
  }
  if (has.tasks && revision == stateless_revision) offered["extensions"][tasks_extension] = yes;
  if (has.tasks && revision == tasks_revision) {
    offered["tasks"] = {{"list", yes}, {"cancel", yes}, {"requests", {{"tools", {{"call", yes}}}}}};
  }
  return offered;
}

json cacheable(json result, int ttl_ms = 60'000) {
  result["ttlMs"] = ttl_ms;
  result["cacheScope"] = "private";
  return result;
}

}  // namespace

frame frame_of(std::string text) {
  frame whole{std::move(text)};
  whole.outline.feed(whole.text);
  return whole;
}

std::variant<json, rpc_error> parse(const frame& input) {
  if (input.exceeded_limit) {
    return refusal(input, error_code::invalid_request,
                   fmt::format("The message is larger than the limit of {} bytes "
                               "(limits.max_request_bytes). Send the data in smaller parts.",
                               *input.exceeded_limit));
  }
  if (input.outline.max_depth() > max_json_depth) {
    return refusal(input, error_code::invalid_request,
                   fmt::format("The JSON nests deeper than the limit of {}.", max_json_depth));
  }
  if (input.outline.values() > max_json_values) {
    return refusal(
        input, error_code::invalid_request,
        fmt::format("The JSON holds more than the limit of {} values.", max_json_values));
  }
  try {
    return json::parse(input.text);
  } catch (const json::exception& error) {
    return refusal(input, error_code::parse_error,
                   "Invalid JSON; send one message on each line, or in each POST. " +
                       printable(abbreviated(error.what(), 300)));
  }
}

bool is_revision(std::string_view name) {
  return std::count(revisions.begin(), revisions.end(), name) > 0;
}

rpc_error unsupported_revision(const json& id, std::string_view requested) {
  return {id,
          error_code::unsupported_revision,
          "Unsupported protocol version.",
          {{"supported", revisions}, {"requested", requested}}};
}

message decode(json value, bool is_stateless) {
  const auto& given_id = member(value, "id");
  const json id = is_id(given_id) ? given_id : json{};
  const auto invalid = [&](const char* message) {
    return rpc_error{id, error_code::invalid_request, message};
  };
  if (!value.is_object()) return invalid("A message must be a JSON object.");
  const auto& method = member(value, "method");
  if (method.is_null() && (value.contains("result") || value.contains("error")))
    return response{id, member(value, "result")};
  if (!method.is_string()) return invalid("A request needs a \"method\" string.");
  if (!value.contains("id")) {
    if (method != "notifications/cancelled") return ignorable{};
    return cancellation{member(member(value, "params"), "requestId")};
  }
  if (id.is_null()) return invalid("An \"id\" must be a string or an integer.");
  if (member(value, "jsonrpc") != "2.0") return invalid(R"(A request needs "jsonrpc": "2.0".)");

  json params = std::move(value["params"]);
  if (params.is_null()) params = json::object();
  if (!params.is_object()) {
    return rpc_error{id, error_code::invalid_params, "\"params\" must be an object."};
  }
  const auto& meta = member(params, "_meta");
  const bool stateless = is_stateless || meta.contains(revision_key) ||
                         meta.contains(capabilities_key) || method == "server/discover";
  if (stateless) {
    if (auto error = check_stateless_meta(id, meta)) return std::move(*error);
  }
  const auto& token = member(meta, "progressToken");
  json progress_token = token.is_string() || token.is_number() ? token : json{};
  return request{id, stateless ? era::stateless : era::handshake, method.get<std::string>(),
                 std::move(params), std::move(progress_token)};
}

rpc_error unknown_method(const request& asked) {
  return {asked.id, error_code::method_not_found,
          fmt::format("Unknown method {}.", in_quotes(asked.method))};
}

std::string_view negotiate(const json& initialize_params) {
  const auto& wanted = member(initialize_params, "protocolVersion");
  const auto* newest_handshake = revisions.begin() + 1;
  const auto* found = std::find_if(newest_handshake, revisions.end(),
                                   [&](std::string_view revision) { return wanted == revision; });
  return found == revisions.end() ? *newest_handshake : *found;
}

json initialize_result(std::string_view revision, std::string_view instructions, features offered) {
  return {{"protocolVersion", revision},
          {"capabilities", capabilities(revision, offered)},
          {"serverInfo", server_info()},
          {"instructions", instructions}};
}

json discover_result(std::string_view instructions, features offered) {
  return cacheable({{"supportedVersions", revisions},
                    {"capabilities", capabilities(stateless_revision, offered)},
                    {"instructions", instructions}});
}

json list_result(const char* key, json items, era wire_era, features offered) {
  json result{{key, std::move(items)}};
  if (wire_era == era::handshake) return result;
  return offered.changing_lists ? cacheable(std::move(result), 0) : cacheable(std::move(result));
}

json call_result(tool_result result) {
  if (const auto& error = result.error) {
    auto& reported = result.structured["error"];
    reported = {{"class", name_of(error->kind)}, {"message", error->message}};
    if (error->asks) reported["request_id"] = error->asks->request_id;
    if (error->retry_after) reported["retry_after_ms"] = error->retry_after->count();
    result.text = fmt::format("{}: {}{}{}", name_of(error->kind), error->message,
                              result.text.empty() ? "" : "\n", result.text);
  }
  json encoded;
  auto& text = encoded["content"].emplace_back();
  text["type"] = "text";
  text["text"] = std::move(result.text);
  for (const auto& [mime_type, bytes] : result.images) {
    encoded["content"].push_back(
        {{"type", "image"}, {"data", to_base64(bytes)}, {"mimeType", mime_type}});
  }
  // A client that gives its model the structure alone would drop the images.
  (result.images.empty() ? encoded["structuredContent"] : encoded["_meta"]["bulkhead/result"]) =
      std::move(result.structured);
  encoded["isError"] = result.error.has_value();
  return encoded;
}

std::string encode_result(const json& id, era wire_era, json result) {
  if (wire_era == era::stateless) {
    result.emplace("resultType", "complete");
    result["_meta"][server_info_key] = server_info();
  }
  return R"({"jsonrpc":"2.0","id":)" + to_line(id) + R"(,"result":)" + to_line(result) + '}';
}

std::string encode_error(const rpc_error& error) {
  json reply{{"jsonrpc", "2.0"}, {"error", {{"code", error.code}, {"message", error.message}}}};
  if (!error.id.is_null()) reply["id"] = error.id;  // The schemas forbid a null id.
  if (!error.data.is_null()) reply["error"]["data"] = error.data;
  return to_line(reply);
}

std::string encode_progress(const json& token, json fields) {
  fields["progressToken"] = token;
  return to_line(notification("notifications/progress", std::move(fields)));
}

}  // namespace bulkhead::mcp

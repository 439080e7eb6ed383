#include "features/gateway/upstream/mcp_client.hpp"

namespace bulkhead::mcp {
namespace {

constexpr std::size_t max_progress_bytes = 4096;

json client_info() {
  return {{"name", "bulkhead"}, {"version", server_version}};
}

server_message decode_unreadable(const frame& input, const rpc_error& refusal) {
  const bool is_over_limit = refusal.code != error_code::parse_error;
  // A line of a server's own log may have an id too.
  if (!refusal.id.is_number_integer() ||
      !(is_over_limit || input.text.find("\"jsonrpc\"") != std::string::npos))
    return ignorable{};
  return reply{refusal.id, reply::fault,
               is_over_limit ? "its reply is too large, or nests too deep"
                             : "its reply is not JSON in UTF-8"};
}

server_message decode_reply(json& value, std::size_t bytes) {
  const auto id = value["id"].get<std::int64_t>();
  if (auto& error = value["error"]; !error.is_null()) {
    if (member(error, "code").is_number_integer() && member(error, "message").is_string())
      return reply{id, reply::error, std::move(error), bytes};
  } else if (auto& result = value["result"]; result.is_object()) {
    if (const auto& type = member(result, "resultType"); type.is_null() || type == "complete")
      return reply{id, reply::result, std::move(result), bytes};
    if (result["resultType"] == "input_required")
      return reply{id, reply::wants_input, std::move(result), bytes};
    return reply{id, reply::fault, "it gives a task, which is not passed on"};
  }
  return reply{id, reply::fault, "its reply is malformed"};
}

server_message decode_progress(const json& params) {
  const auto& token = member(params, "progressToken");
  if (!token.is_number_integer() || !member(params, "progress").is_number()) return ignorable{};
  progress_note note{token, {{"progress", params["progress"]}}};
  if (const auto& total = member(params, "total"); total.is_number()) note.fields["total"] = total;
  // A long one is left out whole: it could not be cut before it was redacted.
  if (const auto& text = member(params, "message");
      text.is_string() && text.get_ref<const std::string&>().size() <= max_progress_bytes)
    note.fields["message"] = text;
  return note;
}

}  // namespace

server_message decode_from_server(const frame& input) {
  auto parsed = parse(input);
  if (const auto* refusal = std::get_if<rpc_error>(&parsed))
    return decode_unreadable(input, *refusal);
  auto& value = std::get<json>(parsed);
  if (member(value, "jsonrpc") != "2.0") return ignorable{};
  const auto& id = member(value, "id");
  const auto& method = member(value, "method");
  if (!method.is_string())
    return id.is_number_integer() ? decode_reply(value, input.text.size()) : ignorable{};
  if (id.is_string() || id.is_number_integer())
    return server_request{id, method, member(value, "params")};
  if (method == "notifications/progress") return decode_progress(member(value, "params"));
  if (method.get_ref<const std::string&>().ends_with("/list_changed")) return lists_changed{};
  return ignorable{};
}

json client_capabilities(bool takes_forms) {
  // Without a mode it means forms, and servers of the first revision that had it take that too.
  return takes_forms ? json{{"elicitation", json::object()}} : json::object();
}

json initialize_params(const json& capabilities) {
  return {{"protocolVersion", tasks_revision},
          {"capabilities", capabilities},
          {"clientInfo", client_info()}};
}

json request_to_server(std::int64_t id, era wire_era, const std::string& method, json params,
                       const json& capabilities, bool wants_progress) {
  if (wants_progress) params["_meta"]["progressToken"] = id;
  if (wire_era == era::stateless) {
    params["_meta"][revision_key] = stateless_revision;
    params["_meta"][capabilities_key] = capabilities;
    params["_meta"]["io.modelcontextprotocol/clientInfo"] = client_info();
  }
  auto request = notification(method, std::move(params));
  request["id"] = id;
  return request;
}

json response_to(const json& id, json result) {
  return {{"jsonrpc", "2.0"}, {"id", id}, {"result", std::move(result)}};
}

json answer_to(const server_request& asked) {
  if (asked.method == "ping") return response_to(asked.id, json::object());
  return {{"jsonrpc", "2.0"},
          {"id", asked.id},
          {"error",
           {{"code", error_code::method_not_found},
            {"message", "Bulkhead does not pass this request on to its clients."}}}};
}

}  // namespace bulkhead::mcp

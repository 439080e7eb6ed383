#include "messages/mcp_http.hpp"

#include <fmt/core.h>

#include "base/base64.hpp"
#include "base/utf8.hpp"

namespace bulkhead::mcp {
namespace {

/// What a header cannot hold comes as =?base64?...?=
std::string decoded(std::string_view value) {
  constexpr std::string_view opening = "=?base64?";
  if (!value.starts_with(opening) || !value.substr(opening.size()).ends_with("?="))
    return std::string{value};
  const auto encoded = value.substr(opening.size(), value.size() - opening.size() - 2);
  auto text = from_base64(encoded);
  return to_base64(text) == encoded ? text : std::string{value};
}

std::optional<rpc_error> compare(const json& id, const http::header_list& headers, const char* name,
                                 const json& in_body) {
  const auto given = headers.get(name);
  if (given && in_body == decoded(*given)) return std::nullopt;
  return rpc_error{
      id, error_code::header_mismatch,
      fmt::format("The header {} is {}; it must be {}, as in the body.", name,
                  given ? in_quotes(*given) : "missing", abbreviated(to_line(in_body), 200))};
}

/// The parameter that `Mcp-Name` repeats, if any.
const char* naming_parameter(const std::string& method) {
  if (method == "tools/call" || method == "prompts/get") return "name";
  if (method == "resources/read") return "uri";
  const bool is_about_task =
      method == "tasks/get" || method == "tasks/cancel" || method == "tasks/update";
  return is_about_task ? "taskId" : nullptr;
}

}  // namespace

message decode_with_headers(json value, const http::header_list& headers) {
  const auto revision = headers.get(revision_header);
  auto taken = decode(std::move(value), revision == stateless_revision);
  if (const auto* error = std::get_if<rpc_error>(&taken);
      error != nullptr && error->code == error_code::unsupported_revision) {
    return compare(error->id, headers, revision_header, error->data["requested"]).value_or(*error);
  }
  const auto* asked = std::get_if<request>(&taken);
  if (asked == nullptr) return taken;
  if (asked->era == era::handshake) {
    const bool is_fine = !revision || is_revision(*revision) || asked->method == "initialize";
    return is_fine ? std::move(taken) : unsupported_revision(asked->id, *revision);
  }
  auto error = compare(asked->id, headers, revision_header, asked->params["_meta"][revision_key]);
  if (!error) error = compare(asked->id, headers, "Mcp-Method", asked->method);
  if (const char* key = naming_parameter(asked->method);
      !error && key != nullptr && member(asked->params, key).is_string()) {
    error = compare(asked->id, headers, "Mcp-Name", asked->params[key]);
  }
  return error ? std::move(*error) : std::move(taken);
}

http::header_list mirror_of(const json& request) {
  const std::string method = request.at("method");
  http::header_list headers{{"Mcp-Method", method}};
  if (const char* key = naming_parameter(method))
    headers.emplace_back("Mcp-Name", header_value(request.at("params").at(key)));
  return headers;
}

std::string header_value(const std::string& text) {
  const bool is_plain =
      std::all_of(text.begin(), text.end(), [](char byte) { return byte >= ' ' && byte <= '~'; }) &&
      !text.starts_with(' ') && !text.ends_with(' ') && !text.starts_with("=?base64?");
  return is_plain ? text : "=?base64?" + to_base64(text) + "?=";
}

unsigned status_of(const rpc_error& error, era wire_era) {
  if (error.code == error_code::method_not_found) return wire_era == era::stateless ? 404 : 200;
  return error.code == error_code::invalid_params || error.code == error_code::internal_error ? 200
                                                                                              : 400;
}

}  // namespace bulkhead::mcp

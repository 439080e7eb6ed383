#include "messages/mcp_questions.hpp"

#include "messages/mcp_envelope.hpp"

namespace bulkhead::mcp {
namespace {

constexpr const char* answer_key = "allow";

/// A form with no field is one that some clients accept without showing it. The field starts
/// as a no, so that a stray Enter allows nothing.
json elicitation_of(const std::string& text, json form) {
  const json field{{"type", "boolean"}, {"title", "Allow it"}, {"default", false}};
  if (form.is_null()) form = {{"type", "object"}, {"properties", {{answer_key, field}}}};
  return {{"method", "elicitation/create"},
          {"params", {{"message", text}, {"requestedSchema", std::move(form)}}}};
}

}  // namespace

bool can_ask_user(const json& capabilities) {
  const auto& modes = member(capabilities, "elicitation");
  return modes.is_object() && (modes.contains("form") || !modes.contains("url"));
}

std::string encode_question(const std::string& id, const std::string& text, const json& form) {
  auto request = elicitation_of(text, form);
  request.update({{"jsonrpc", "2.0"}, {"id", id}});
  return to_line(request);
}

std::string encode_withdrawal(const std::string& id) {
  return to_line(notification("notifications/cancelled", {{"requestId", id}}));
}

std::string encode_input_required(const json& call_id, const std::string& text,
                                  const std::string& state, const json& form) {
  return encode_result(call_id, era::stateless,
                       {{"resultType", "input_required"},
                        {"inputRequests", {{answer_key, elicitation_of(text, form)}}},
                        {"requestState", state}});
}

const json& answer_in(const json& params) {
  return member(member(params, "inputResponses"), answer_key);
}

bool is_yes(const json& answer) {
  const auto& field = member(member(answer, "content"), answer_key);
  return member(answer, "action") == "accept" && (field.is_null() || field == true);
}

bool is_no(const json& answer) {
  const auto& action = member(answer, "action");
  return action == "decline" || (action == "accept" && !is_yes(answer));
}

}  // namespace bulkhead::mcp

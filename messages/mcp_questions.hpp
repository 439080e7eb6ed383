#pragma once

/// Asking the user for a yes or no, or to fill in a form, by MCP's elicitation in both eras.

#include "messages/mcp.hpp"

namespace bulkhead::mcp {

/// By a client's capabilities.
bool can_ask_user(const json& capabilities);

/// In the handshake era: a request of our own, while the call waits.
std::string encode_question(const std::string& id, const std::string& text, const json& form = {});
std::string encode_withdrawal(const std::string& id);

/// In the stateless era: the call's result. The client repeats the call, with `state` and the
/// answer.
std::string encode_input_required(const json& call_id, const std::string& text,
                                  const std::string& state, const json& form = {});
/// From the parameters of such a repeat.
const json& answer_in(const json& params);

bool is_yes(const json& answer);
/// As opposed to a question that was dismissed, or never shown.
bool is_no(const json& answer);

}  // namespace bulkhead::mcp

#pragma once

#include "messages/arguments.hpp"

namespace bulkhead {

/// Gemini CLI adds this to the schema of every tool, for its own scheduler, and sends it on.
inline constexpr const char* argument_added_by_client = "wait_for_previous";

/// Throws one `failure` for all the keys of `given` that are no parameters, with what each may have
/// meant, so that one more try is enough. `taker` is the subject of "takes".
void require_known_names(const std::vector<parameter>& parameters, const json& given,
                         std::string_view taker);

}  // namespace bulkhead

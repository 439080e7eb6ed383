#pragma once

/// Tells an agent what the sandbox refused, and the one thing that would allow it.

#include <string>

#include "messages/confinement.hpp"
#include "sandbox/refused_change.hpp"

namespace bulkhead::os {

inline constexpr const char* offer_to_run_outside =
    "A command with unsandboxed=true asks the user.";

/// For use outside the walls, since it looks at the machine's own files.
blocked_access explain(const refused_change& refusal, const confinement& cell);
blocked_access explain_read(const std::string& path, const confinement& cell);
blocked_access explain_many_hosts(const std::vector<blocked_access>& each, bool are_there_more,
                                  const confinement& cell);

}  // namespace bulkhead::os

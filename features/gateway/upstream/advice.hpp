#pragma once

/// Where a server's trouble leads. Each is a sentence after a space, or nothing.

#include <string>
#include <vector>

#include "features/gateway/upstream/inbox.hpp"

namespace bulkhead {

std::string advice_on(const std::vector<blocked_access>& refusals, const std::string& server);
std::string advice_on(const link_ending& ending, const std::string& server);

}  // namespace bulkhead

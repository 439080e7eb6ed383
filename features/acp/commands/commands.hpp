#pragma once

#include "app/command_line.hpp"

namespace bulkhead::cli {

/// Returns `acp`.
command add_acp_relay(const command& top);
void add_acp_policy(const command& acp);

}  // namespace bulkhead::cli

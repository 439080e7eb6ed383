#pragma once

#include "cli/common/checks.hpp"
#include "config/settings.hpp"

namespace bulkhead::cli {

/// Whether `bulkhead host` would start, who could get in, and whether one is running.
void check_host(checklist& checks, const settings& resolved);

}  // namespace bulkhead::cli

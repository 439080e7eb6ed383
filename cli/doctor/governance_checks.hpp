#pragma once

#include "cli/common/checks.hpp"
#include "config/settings.hpp"

namespace bulkhead::cli {

/// Adds none until the catalog is in use.
void check_governance(checklist& checks, const settings& resolved);

}  // namespace bulkhead::cli

#pragma once

#include "cli/common/checks.hpp"
#include "config/settings.hpp"

namespace bulkhead::cli {

/// Whether each runner's folder can be used, and its controller would take a job. It submits
/// nothing.
check_outcome check_runners(const settings& resolved);

}  // namespace bulkhead::cli

#pragma once

#include "app/checks.hpp"
#include "config/settings.hpp"

namespace bulkhead::cli {

/// Whether a command runs, outside the sandbox and in it.
check_outcome check_keeper(const settings& chosen);
check_outcome check_sandbox(const settings& chosen);

/// For the operator of a service that was unconfined before the sandbox became the default.
std::optional<std::string> sandbox_notice(const settings& chosen);

}  // namespace bulkhead::cli

#pragma once

/// Whether a server would have all that it needs. None of these changes what it looks at.

#include "cli/common/checks.hpp"
#include "config/secret_survey.hpp"

namespace bulkhead::cli {

check_outcome check_secrets(const secret_survey& secrets);
check_outcome check_settings(const settings& chosen);
check_outcome check_store(const settings& chosen);
check_outcome check_keeper(const settings& chosen);
check_outcome check_sandbox(const settings& chosen);

}  // namespace bulkhead::cli

#pragma once

/// Whether a server would have all that it needs. None of these changes what it looks at.

#include "app/checks.hpp"
#include "config/secret_survey.hpp"

namespace bulkhead::cli {

check_outcome check_secrets(const secret_survey& secrets);
check_outcome check_settings(const settings& chosen);
check_outcome check_store(const settings& chosen);

/// Whether each runner's folder can be used, and the runner would take a job. It submits
/// nothing.
check_outcome check_runners(const settings& resolved);

}  // namespace bulkhead::cli

#pragma once

#include "app/checks.hpp"
#include "app/smoke/fixture.hpp"

namespace bulkhead::cli {

/// Of a server on stdio. The names of the checks are a public interface.
void run_smoke_checks(checklist& checks, smoke_fixture& test);

}  // namespace bulkhead::cli

#pragma once

#include <span>

#include "app/checks.hpp"
#include "cli/smoke/trial.hpp"

namespace bulkhead::cli {

struct smoke_check {
  const char* name;  // Public interface.
  check_outcome (*run)(trial&);
};

/// In the order in which they must run.
std::span<const smoke_check> smoke_checks();
std::span<const smoke_check> host_checks();

}  // namespace bulkhead::cli

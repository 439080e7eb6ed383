#pragma once

/// A diagnosis, for people and for programs.

#include "base/json.hpp"
#include "cli/doctor/diagnosis.hpp"

namespace bulkhead::cli {

struct report {
  history past;
  std::vector<finding> findings;
  std::optional<concurrency_advice> concurrency;
  cli::conclusion conclusion;
};

/// What the log covers, in a line.
std::string scope_of(const history& past, std::optional<timestamp> since);
std::string text_of(const report& all);
json fields_of(const report& all);

}  // namespace bulkhead::cli

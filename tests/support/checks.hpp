#pragma once

#include <string>
#include <vector>

#include "support/program.hpp"

namespace bulkhead::testing {

/// A `[tunnel]` table.
inline std::string tunnel_with_key(const std::string& reference) {
  return "[tunnel]\ntunnel_id = 'tunnel_" + std::string(32, 'a') + "'\napi_key = '" + reference +
         "'\n";
}

/// What `smoke --json` or `doctor --json` said.
struct check_report {
  check_report(const scratch& place, std::vector<std::string> arguments,
               const program_options& options = {});

  /// The names of the checks that have this status, with spaces between.
  std::string with_status(const std::string& wanted) const;
  std::string reason(const std::string& name) const;
  json operator[](const char* field) const { return fields.value(field, json{}); }

  int status;
  json fields;
};

}  // namespace bulkhead::testing

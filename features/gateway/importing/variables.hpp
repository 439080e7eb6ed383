#pragma once

#include "app/clients.hpp"

namespace bulkhead::cli {

/// A text of a client's settings, with its variables filled in.
struct expansion {
  std::string text;
  std::string
      only_variable;  // Set if one variable of the environment is all of it, but for "Bearer ".
  std::string unset;  // The first that has no value here.
  bool uses_environment = false;
  bool uses_secret = false;
};

/// As that client would, in the current folder. Throws `usage_error` for what only the client
/// knows.
expansion expand(const std::string& written, const client& by,
                 const std::filesystem::path& settings_file);

/// Those of a file such as `.env`. Throws `usage_error`.
variable_map variables_in_file(const std::filesystem::path& file);

}  // namespace bulkhead::cli

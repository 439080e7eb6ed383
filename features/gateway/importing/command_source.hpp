#pragma once

#include <filesystem>
#include <vector>

#include "features/gateway/adding/source.hpp"

namespace bulkhead::cli {

/// What a client's command line comes to.
struct command_source {
  server_source source;
  std::string program;
  std::vector<std::string> args;
};

/// From one such as `npx -y PACKAGE ARG` or `node DIR/server.js`. Throws `usage_error` for any
/// other.
command_source source_of_command(std::vector<std::string> words, const std::filesystem::path& cwd);

}  // namespace bulkhead::cli

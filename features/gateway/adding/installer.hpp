#pragma once

#include "features/gateway/adding/install_sandbox.hpp"

namespace bulkhead::cli {

struct installation {
  package_launch package;  // In the staging folder.
  std::string version;     // Empty if the package does not say.
  std::string runtime;     // The folder of its Node or Python, unless every sandbox has that.
};

/// Puts a server that is not at a URL, and all that it depends on, into a folder of its own.
/// Throws `failure`.
installation install(const server_wish& wish, const settings& resolved,
                     const staging_folder& staging, const std::stop_token& stop);

}  // namespace bulkhead::cli

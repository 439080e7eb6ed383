#pragma once

#include "features/gateway/adding/staging_folder.hpp"
#include "features/gateway/adding/wish.hpp"
#include "keeper/client.hpp"

namespace bulkhead::cli {

/// Where installers run. It has the user's toolchains and package settings, as their commands do,
/// but none of their roots, hosts or secrets. The methods throw `failure`.
class install_sandbox {
 public:
  install_sandbox(const server_wish& wish, settings resolved, const staging_folder& staging,
                  std::stop_token stop);

  /// Every host that a URL in the text has.
  void allow_hosts_in(const std::string& text);

  /// Runs a script in the package's folder, and returns what it printed. `what` is the start of a
  /// sentence that says that it failed.
  std::string run(const std::string& script, std::string_view what) const;

  /// Takes the package's folder out of the sandbox's reach.
  void move_package(const std::filesystem::path& to) const;

 private:
  os::keeper_program keeper_;
  launch command_;
  std::string log_folder_;
  std::stop_token stop_;
};

}  // namespace bulkhead::cli

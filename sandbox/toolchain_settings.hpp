#pragma once

#include <map>
#include <string>
#include <vector>

#include "messages/confinement.hpp"

namespace bulkhead::os {

/// The settings that lie within the user's toolchains, as `npm config set -g` leaves them.
struct toolchain_settings {
  explicit toolchain_settings(const confinement& cell);

  std::map<std::string, std::string> without_tokens;  // Of each file that has one, by its path.
  std::vector<std::string> sources;                   // All that was looked at, there or not.
};

}  // namespace bulkhead::os

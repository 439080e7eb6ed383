#pragma once

#include <string>
#include <vector>

#include "keeper/protocol.hpp"

namespace bulkhead::os {

/// Bubblewrap, running this program as init.
struct bubblewrap {
  /// Init finds the descriptors that are `passed` from this number on.
  static constexpr int first_passed_fd = keeper_program_fd + 1;

  bubblewrap(const confinement& cell, const std::vector<std::string>& options,
             const std::vector<int>& passed = {});

  /// For one that ended before init spoke: the cause and the remedy.
  std::string explain_failure() const;

  pid_t pid = 0;
  record_channel channel;  // To init.
  descriptor complaints = memory_file();
};

}  // namespace bulkhead::os

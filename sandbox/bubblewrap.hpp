#pragma once

#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/process.hpp"
#include "base/record_channel.hpp"
#include "messages/confinement.hpp"

namespace bulkhead::os {

/// Bubblewrap, running this program as init.
struct bubblewrap {
  /// What init is run with.
  static constexpr std::string_view init_argument = "sandbox-init";
  static constexpr int channel_fd = 3;
  static constexpr int program_fd = 4;
  static constexpr int first_passed_fd = 5;

  bubblewrap(const confinement& cell, const std::vector<std::string>& options,
             const std::vector<int>& passed = {});

  /// For one that ended before init spoke: the cause and the remedy.
  std::string explain_failure() const;

  pid_t pid = 0;
  record_channel channel;  // To init.
  descriptor complaints = memory_file();
};

}  // namespace bulkhead::os

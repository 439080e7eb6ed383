#pragma once

/// Starting the programs that a sandbox is made with, and saying why one did not work.

#include <string>
#include <vector>

#include "os/keeper_protocol.hpp"

namespace bulkhead::os {

/// How to start `program` from our PATH, less the folders that the confined can write in: it runs
/// outside the walls. Throws `std::runtime_error`, naming `package`, if it is not there.
spawn_request helper(const confinement& cell, const std::string& program,
                     const std::string& package);

/// The start of what a helper wrote to this memory file, on one line.
std::string complaint_in(const descriptor& file);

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

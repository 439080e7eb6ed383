#pragma once

#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "support/scratch.hpp"

namespace bulkhead::testing {

struct program_options {
  std::vector<std::string> flags;
  std::vector<std::string> env;
  std::vector<std::string> program{BULKHEAD_PROGRAM};  // May start with a wrapper.
};

/// Runs a shell script in new user and mount namespaces, and then the program in them.
program_options after_mounting(const std::string& script);

/// Has the kernel refuse the program user namespaces.
program_options without_namespaces();

/// Starts `bulkhead ARGUMENTS` in the scratch's root, on its settings and state.
pid_t start_program(const scratch& place, const std::vector<std::string>& arguments,
                    const program_options& options, std::vector<int> standard_streams);

/// An executable shell script in the scratch's `bin`. Returns its path.
std::string write_script(const scratch& place, const std::string& name, const std::string& body);
/// Puts that folder first in the program's PATH.
program_options with_scripts(const scratch& place);

/// Runs a bash script in the scratch's root, and throws unless each command succeeds.
/// Returns what it printed.
std::string shell(const scratch& place, const std::string& script);

/// A secret as it should be kept.
void write_private(const fs::path& path, const std::string& bytes);

/// Lays the program out as an installation under `prefix` in the scratch. Returns its path.
std::string install_copy(const scratch& place);

/// The exit code, or 128 plus the signal.
int await_exit(pid_t pid);

struct program_output {
  int status;
  std::string out;
  std::string err;
};

program_output run_program(const scratch& place, const std::vector<std::string>& arguments,
                           const std::string& input = {}, const program_options& options = {});

}  // namespace bulkhead::testing

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "messages/confinement.hpp"

namespace bulkhead {

/// What a keeper needs to run a command.
struct launch {
  std::string command;
  std::string cwd;
  std::vector<std::string> env;  // Complete, as NAME=value.
  std::optional<milliseconds> timeout;
  std::uint64_t max_log_bytes = 0;
  bool has_terminal = false;
  resource_limits limits;
  std::optional<confinement> sandbox;
  std::string shell = "bash";     // Searched for in the keeper's PATH unless it holds a slash.
  std::vector<std::string> argv;  // If given, it runs with no shell, and `command` only names it.
  std::string owner;  // A `process` record, if any. A job is cancelled when that process ends.
  std::vector<std::string> secrets;  // Values to be kept out of its output.
  bool may_ask = false;              // A connection to a new host can wait for the user.
  bool ends_leftovers = false;       // Not stored: a keeper on a node sets it.
};

}  // namespace bulkhead

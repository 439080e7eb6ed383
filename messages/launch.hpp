#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "messages/confinement.hpp"

namespace bulkhead {

struct terminal_size {
  static constexpr int max_rows = 200;
  static constexpr int max_cols = 500;

  int rows = 50;
  int cols = 200;  // Wide, since a line editor scrolls what is longer.

  bool operator==(const terminal_size&) const = default;
};

/// For a command in a named shell. The folder and variables that it starts with are the launch's.
struct shell_memory {
  std::string definitions;  // Bash code, which runs first.
  std::string file;         // Where to keep what the command changes. Empty for nowhere.
  std::map<std::string, std::string> secrets;  // By the names that stand for them there.
  bool moves_shell = false;  // It starts in another folder than the shell's, which is a change too.
};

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
  std::string input;                 // Unless it has a terminal.
  terminal_size size;
  shell_memory memory;
};

}  // namespace bulkhead

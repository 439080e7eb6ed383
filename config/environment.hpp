#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.hpp"
#include "keeper/kept_shell.hpp"

namespace bulkhead {

bool is_variable_name(std::string_view name);

/// What commands find in their environment: the server's, less secrets, less any reason to prompt.
/// In a sandbox, only the part of it that is known to be harmless.
class command_environment {
 public:
  /// `inherited` is in the form of `environ`.
  command_environment(const settings& chosen, const char* const* inherited);

  /// All of it as NAME=value, with a call's own `additions` on top, as `expander` reads them.
  /// A command that has a terminal may prompt. `kept` are a named shell's, and come in between.
  std::vector<std::string> with(const std::vector<std::string>& additions,
                                std::string_view cwd = "/", bool has_terminal = false,
                                const os::variable_changes& kept = {}) const;

  /// The values of the secrets that it holds.
  const std::vector<std::string>& secrets() const { return secrets_; }

 private:
  variable_map variables_;
  variable_map unattended_;  // In place of those, for a command with no terminal.
  variable_map attended_{{"TERM", "xterm-256color"}};
  std::vector<std::string> secrets_;
};

}  // namespace bulkhead

#pragma once

/// Starting the same server from somewhere else: a unit, a client's settings, another shell.

#include <string>
#include <vector>

#include "config/settings.hpp"

namespace bulkhead {

std::filesystem::path this_program();
/// The path of one of the programs that are installed with it.
std::string installed_helper(std::string_view name);

/// `--config` and `--state-dir` as they were given, for a command that we suggest.
std::vector<std::string> location_flags(const settings_flags& flags);

/// `bulkhead serve ...` with the meaning that `flags` have here, in any folder and environment.
/// What the settings file says is left to it. `chosen` has not had its folders resolved.
std::vector<std::string> serve_command(const settings_flags& flags, const settings& chosen);

}  // namespace bulkhead

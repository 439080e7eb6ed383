#pragma once

/// What `shell_run` and `job_start` have in common.

#include <vector>

#include "tools/shell/named_shell.hpp"

namespace bulkhead {

/// `command`, `cwd`, `env` and `stdin`, followed by the tool's own.
std::vector<parameter> command_parameters(std::initializer_list<parameter> others);

launch launch_from(const arguments& given, const workspace& place, const named_shell& shell,
                   bool has_terminal = false);

/// `env` is added to the workspace's. Throws a `failure` for what Linux cannot pass on.
launch launch_of(std::string command, std::string cwd, const std::vector<std::string>& env,
                 const workspace& place, bool has_terminal = false,
                 const os::variable_changes& kept = {});

/// A record with a new id, not yet committed.
job job_for(const launch& command, const workspace& place);

failure bad_cwd(std::string_view cause, bool is_sandboxed);

}  // namespace bulkhead

#pragma once

#include <sys/resource.h>

#include <variant>

#include "keeper/protocol.hpp"

namespace bulkhead::os {

/// Starts the command with these streams or this terminal. Returns its pid, or why not.
std::variant<pid_t, command_exit> start_shell(const launch& spec, spawn_request surroundings);

/// How a shell ended, by what `wait4` gave.
command_exit exit_of(int status, const rusage& usage);

}  // namespace bulkhead::os

#pragma once

/// C's stdio holds output back unless it goes to a terminal, and a terminal would change what
/// programs print. So commands preload a small library, preloaded.cpp, that has stdio write each
/// line at once if stdout is a keeper's pipe. Files and other pipes keep their full buffers.

#include <csignal>
#include <optional>
#include <string>
#include <vector>

namespace bulkhead::os {

/// The library is installed beside the keeper.
inline constexpr const char* line_buffering_file = "line-buffering.so";
inline constexpr const char* line_buffering_in_sandbox = "/.line-buffering.so";

/// The library knows a keeper's pipe by this `F_SETSIG`, which does nothing without `O_ASYNC`.
inline constexpr int keeper_pipe_mark = SIGWINCH;

void mark_as_keeper_pipe(int fd);

/// Empty if it is missing.
std::optional<std::string> find_line_buffering();

/// Adds `library` to the end of LD_PRELOAD, unless that was set to be empty.
void preload(std::vector<std::string>& env, const std::string& library);

}  // namespace bulkhead::os

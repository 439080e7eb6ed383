#pragma once

/// What a keeper records of a command.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "base/time.hpp"
#include "messages/confinement.hpp"

namespace bulkhead::os {

enum class ending {
  exited,  // By itself, or of a signal that the keeper did not send.
  cancelled,
  timed_out,
  no_such_cwd,
  spawn_failed,
  over_limit,
  lost,         // A server's word for a keeper on another machine that left no record.
  interrupted,  // The keeper was told to stop. Also stands for endings of later releases.
};

struct command_exit {
  os::ending ending = os::ending::exited;
  std::optional<int> exit_code;
  std::optional<int> signal;
  std::string error;  // Why it never ran, or was interrupted.
  timestamp ended_at;
  std::uint64_t output_bytes = 0;
  std::uint64_t processes_left = 0;
  std::uint64_t processes_ended = 0;
  sandbox_notes seen;
  std::optional<std::string> limit;  // "memory", "processes", "cpu_time", "scratch_space" or "disk"
  std::uint64_t peak_memory_bytes = 0;  // Of the shell, or the largest process that it waited for.
  std::vector<int> stage_exit_codes;    // Of its last pipeline, if an early stage of that failed.
  std::string why_shell_not_kept;
};

using runner_notes = std::map<std::string, std::string>;

struct start_marker {
  process_identity keeper;
  timestamp started_at;
  runner_notes notes;             // Such as the machine that it was given.
  bool predates_screens = false;  // It is of 0.2.0, which also takes no signal but a cancel's TERM.
};

/// What a job's folder says of it at one moment.
struct job_evidence {
  bool claimed = false;                // It has had its one chance to run.
  bool keeper_alive = false;           // Someone holds the lock.
  std::optional<start_marker> marker;  // Missing for a moment after the claim, or if it never ran.
  std::optional<command_exit> exit;
  sandbox_notes seen;  // By now.

  bool awaits_keeper() const { return !claimed && !keeper_alive; }
  bool is_lost() const { return claimed && !keeper_alive && !exit; }
};

}  // namespace bulkhead::os

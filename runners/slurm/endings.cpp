#include "runners/slurm/endings.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/utf8.hpp"

namespace bulkhead::slurm {
namespace {

constexpr std::size_t max_notice_bytes = 300;

struct named_ending {
  const char* slurm_state;
  const char* notice;  // What the node writes, which lasts after the controller has forgotten.
  os::ending ending;
  const char* reason;
};

/// Slurm's notices call most endings a cancellation, so that comes last.
constexpr std::array named_endings{
    named_ending{"TIMEOUT", "DUE TO TIME LIMIT", os::ending::timed_out,
                 "it reached Slurm's time limit"},
    named_ending{"DEADLINE", nullptr, os::ending::timed_out, "it missed its deadline in Slurm"},
    named_ending{"PREEMPTED", "DUE TO PREEMPTION", os::ending::interrupted,
                 "Slurm pre-empted it for another job"},
    named_ending{"NODE_FAIL", "DUE TO NODE FAILURE", os::ending::interrupted,
                 "its Slurm node failed"},
    named_ending{"REQUEUED", "DUE TO JOB REQUEUE", os::ending::interrupted,
                 "it was requeued in Slurm, and a job never runs twice"},
    named_ending{"BOOT_FAIL", nullptr, os::ending::interrupted, "its Slurm node failed to boot"},
    named_ending{"OUT_OF_MEMORY", "oom.kill|Exceeded job memory limit", os::ending::over_limit,
                 "it ran out of the memory that Slurm gave it; see memory_mb"},
    named_ending{"CANCELLED", "CANCELLED AT", os::ending::cancelled, "it was cancelled in Slurm"}};

bool is_noticed(const named_ending& named, const std::string& notices) {
  return named.notice != nullptr && !notices.empty() && RE2::PartialMatch(notices, named.notice);
}

std::string why_never_started(const last_traces& traces) {
  if (std::string line; RE2::PartialMatch(traces.notices, R"((.+)\s*$)", &line))
    return "it did not start on the node: " + abbreviated(line, max_notice_bytes);
  if (traces.slurm_state.empty()) return "Slurm no longer has it, and it never started";
  return fmt::format(
      "Slurm has it as {}, and it never started. Each node must have the runner's folder, at the "
      "same path",
      traces.slurm_state);
}

}  // namespace

bool may_be_slurms_doing(const os::command_exit& exit, const std::string& notices) {
  if (exit.ending != os::ending::exited) return exit.ending == os::ending::interrupted;
  // Slurm signals every process at once, so the shell may go before its keeper hears of it.
  const auto died_of = [&](int signal) {
    return exit.signal == signal || exit.exit_code == 128 + signal;
  };
  // One that exits with 0 has got over whatever the OOM killer took.
  const auto explains = [&](const named_ending& each) {
    return is_noticed(each, notices) &&
           (exit.exit_code != 0 || each.ending != os::ending::over_limit);
  };
  return died_of(SIGTERM) || died_of(SIGKILL) ||
         std::any_of(named_endings.begin(), named_endings.end(), explains);
}

conclusion conclude_from(const last_traces& traces) {
  auto exit = traces.recorded.value_or(
      os::command_exit{.ending = os::ending::lost, .ended_at = wall_clock_now()});
  const auto* named =
      std::find_if(named_endings.begin(), named_endings.end(), [&](const auto& each) {
        return traces.slurm_state == each.slurm_state || is_noticed(each, traces.notices);
      });
  if (named != named_endings.end()) {
    exit.ending = named->ending;
    if (exit.ending == os::ending::cancelled && traces.is_cancel_requested) {
      exit.error.clear();
      return {exit};
    }
    exit.error = named->reason;
    if (exit.ending == os::ending::over_limit) exit.limit = "memory";
    return {exit, named->slurm_state};
  }
  if (!traces.has_started) {
    exit.ending = os::ending::spawn_failed;
    exit.error = why_never_started(traces);
  } else if (!traces.recorded) {
    exit.error = "Slurm is done with it and its keeper left no record, so how it ended is unknown";
  }
  return {exit};
}

}  // namespace bulkhead::slurm

#include "storage/snapshot.hpp"

#include <algorithm>

namespace bulkhead {
namespace {

job_state state_after(const os::command_exit& exit) {
  if (exit.ending == os::ending::cancelled) return job_state::cancelled;
  if (exit.ending == os::ending::timed_out) return job_state::timed_out;
  if (exit.ending == os::ending::lost) return job_state::lost;
  return exit.ending == os::ending::exited && exit.exit_code == 0 ? job_state::completed
                                                                  : job_state::failed;
}

/// At least one while the keeper lives: the job is not settled until it has drained their output.
std::uint64_t count_leftovers(const os::job_evidence& evidence, std::size_t wardens) {
  if (!evidence.keeper_alive || evidence.exit->processes_left == 0) return 0;
  if (!evidence.marker || !os::open_process(evidence.marker->keeper)) return 1;
  return std::max<std::uint64_t>(os::descendants_of(evidence.marker->keeper.pid).size(),
                                 wardens + 1) -
         wardens;
}

}  // namespace

job_snapshot take_snapshot(job stored, const os::job_folder& folder, const runner_set& runners) {
  if (stored.is_settled()) return {std::move(stored), {}};
  job_snapshot now{std::move(stored)};
  auto& record = now.job;
  now.has_turn = record.state == job_state::running;
  runners.of(record).inspect(now, folder);
  const auto& evidence = now.evidence;

  if (evidence.marker) {
    record.started_at = evidence.marker->started_at;
    if (record.state == job_state::queued) record.state = job_state::running;
  }
  record.seen = evidence.seen;
  if (const auto& exit = evidence.exit) {
    record.state = state_after(*exit);
    record.exit_code = exit->exit_code;
    record.signal = exit->signal;
    record.ended_at = exit->ended_at;
    if (!exit->error.empty()) record.reason = exit->error;
    record.limit = exit->limit;
    record.stage_exit_codes = exit->stage_exit_codes;
    record.processes_ended = exit->processes_ended;
    record.processes_left = count_leftovers(evidence, record.is_sandboxed ? 1 : 0);
    if (exit->processes_left > 0 && !evidence.keeper_alive) folder.sweep_processes();
  } else if (evidence.is_lost()) {
    folder.sweep_processes();
    record.processes_left = 0;
    if (!record.has_ended()) {
      record.state = job_state::lost;
      record.ended_at = wall_clock_now();
      record.reason = "its keeper was killed or the machine restarted, so how it ended is unknown";
    }
  }

  // Read last, so that an ended job is never seen with less than all its output.
  const os::log_reader log{folder.path()};
  record.output_bytes = std::max(log.end(), evidence.exit ? evidence.exit->output_bytes : 0);
  record.stored_bytes = log.stored_bytes();
  return now;
}

}  // namespace bulkhead

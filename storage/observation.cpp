#include "storage/observation.hpp"

#include <algorithm>

#include "runners/slurm/dossier.hpp"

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
std::uint64_t count_leftovers(const os::job_evidence& evidence) {
  if (!evidence.keeper_alive || evidence.exit->processes_left == 0) return 0;
  if (!evidence.marker || !os::open_process(evidence.marker->keeper)) return 1;
  return std::max<std::uint64_t>(os::descendants_of(evidence.marker->keeper.pid).size(), 1);
}

void observe_cluster(observed_job& now, const os::job_folder& folder) {
  auto found = os::slurm::dossier{folder}.read();
  now.evidence = std::move(found.evidence);
  now.awaits_verdict = found.awaits_verdict;
  const auto standing = found.standing.value_or(os::slurm::standing{});
  auto& record = now.job;
  auto& place = *record.placement;
  place.slurm_job_id = standing.slurm_job_id;
  place.node = standing.node;
  place.slurm_ending = standing.slurm_ending;
  if (const auto& marker = now.evidence.marker; marker && marker->allocation) {
    place.slurm_job_id = marker->allocation->slurm_job_id;
    place.node = marker->allocation->node;
    if (auto& exit = now.evidence.exit; exit && (exit->ending == os::ending::spawn_failed ||
                                                 exit->ending == os::ending::no_such_cwd))
      exit->error.insert(0, "on the node " + *place.node + ": ");
  }
  if (now.evidence.exit || !now.has_turn) return;
  if (now.evidence.claimed) {
    record.reason = standing.remark;
    if (now.awaits_verdict && !record.reason)
      record.reason = "its command has ended, and Slurm has yet to say why";
    return;
  }
  record.state = job_state::queued;
  place.is_being_submitted = !standing.slurm_job_id && !standing.remark;
  record.reason = standing.remark.value_or(
      place.is_being_submitted ? "being submitted to Slurm, by this server or the next"
                               : "waiting in Slurm's queue");
  if (!standing.remark && standing.pending_reason)
    *record.reason += ": " + *standing.pending_reason;
}

}  // namespace

observed_job observe(job stored, const os::job_folder& folder) {
  if (stored.is_settled()) return {std::move(stored), {}};
  observed_job now{std::move(stored)};
  auto& record = now.job;
  now.has_turn = record.state == job_state::running;
  if (record.placement) {
    observe_cluster(now, folder);
  } else {
    now.evidence = folder.inspect();
  }
  const auto& evidence = now.evidence;

  if (evidence.marker) {
    record.started_at = evidence.marker->started_at;
    if (record.state == job_state::queued) record.state = job_state::running;
  }
  if (const auto& exit = evidence.exit) {
    record.state = state_after(*exit);
    record.exit_code = exit->exit_code;
    record.signal = exit->signal;
    record.ended_at = exit->ended_at;
    if (!exit->error.empty()) record.reason = exit->error;
    record.limit = exit->limit;
    record.processes_ended = exit->processes_ended;
    record.processes_left = count_leftovers(evidence);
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

#include "runners/slurm/snapshot.hpp"

#include "runners/slurm/job_details.hpp"
#include "runners/slurm/job_files.hpp"

namespace bulkhead::slurm {
namespace {

/// The keeper on the node knows best.
void take_keepers_word(os::job_evidence& evidence, job_details& details) {
  if (!evidence.marker || !evidence.marker->notes.contains("node")) return;
  details.slurm_job_id = evidence.marker->notes["slurm_job_id"];
  details.node = evidence.marker->notes["node"];
  auto& exit = evidence.exit;
  if (exit && (exit->ending == os::ending::spawn_failed || exit->ending == os::ending::no_such_cwd))
    exit->error.insert(0, "on the node " + *details.node + ": ");
}

void show_as_queued(job& record, const submission& heard) {
  record.state = job_state::queued;
  if (heard.remark) {
    record.reason = heard.remark;
  } else if (!heard.slurm_job_id) {
    record.placement->submission = placement::handover::under_way;
    record.reason = "being submitted to Slurm, by this server or the next";
  } else {
    record.reason = "waiting in Slurm's queue";
    if (heard.pending_reason) *record.reason += ": " + *heard.pending_reason;
  }
}

}  // namespace

void add_to_snapshot(job_snapshot& now, const os::job_folder& folder) {
  auto found = job_files{folder}.read();
  now.evidence = std::move(found.evidence);
  now.awaits_cause = found.awaits_cause;
  const auto heard = found.submission.value_or(submission{});

  auto& record = now.job;
  auto details = record.placement->details.get<job_details>();
  details.slurm_job_id = heard.slurm_job_id;
  details.node = heard.node;
  details.slurm_ending = heard.slurm_ending;
  take_keepers_word(now.evidence, details);
  record.placement->details = details;
  if (details.slurm_job_id) record.placement->submission = placement::handover::done;

  if (now.evidence.exit || !now.has_turn) return;
  if (!now.evidence.claimed) return show_as_queued(record, heard);
  record.reason = heard.remark;
  if (now.awaits_cause && !record.reason)
    record.reason = "its command has ended, and Slurm has yet to say why";
}

}  // namespace bulkhead::slurm

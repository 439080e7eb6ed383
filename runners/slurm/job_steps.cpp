#include "runners/slurm/job_steps.hpp"

#include <fmt/core.h>

#include "runners/slurm/endings.hpp"

namespace bulkhead::slurm {
namespace {

/// One answer without the job proves nothing: a submission may still have been on its way.
constexpr milliseconds time_to_turn_up{2000};

/// Lets `change` edit the submission of a job that has not ended, unless another server is at it.
template <class Change>
void revise(const job_files& files, Change change) {
  const auto lock = files.try_lock();
  if (!lock) return;
  const auto found = files.read();
  if (!found.submission || found.evidence.exit) return;
  auto now = *found.submission;
  change(now, found);
  if (to_record(now) != to_record(*found.submission)) files.write(now);
}

std::string remark_on(const client_error& trouble) {
  return fmt::format("waiting for Slurm: {}", trouble.what());
}

void note_progress(submission& now, const queue_entry& entry) {
  if (entry.state == "PENDING") {
    if (entry.reason != "None") now.pending_reason = entry.reason;
  } else if (entry.state != "RUNNING" && entry.state != "COMPLETING") {
    now.remark = "Slurm has it as " + entry.state;
  }
}

void conclude(const job_files& files, submission& now, const std::string& slurm_state) {
  const auto evidence = files.folder().inspect();
  const auto [exit, slurm_ending] =
      conclude_from({.has_started = evidence.claimed,
                     .recorded = evidence.exit,
                     .is_cancel_requested = files.folder().is_cancel_requested(),
                     .slurm_state = slurm_state,
                     .notices = files.notices().value_or("")});
  now.slurm_ending = slurm_ending;
  if (!evidence.claimed) {
    // What is said never to have started must never start. That ends the job, so it comes last.
    files.write(now);
    if (!files.folder().forestall(exit)) return;
  }
  now.final_exit = exit;
}

void cancel_before_start(const job_files& files) {
  files.folder().forestall({.ending = os::ending::cancelled, .ended_at = wall_clock_now()});
}

}  // namespace

void mark_for_submission(const job_files& files) {
  const auto lock = files.try_lock();
  if (!lock) throw std::runtime_error{"another server is at the job"};
  if (!files.read().submission) files.write({});
}

void submit(const job_files& files, const job& record, const client& slurm,
            std::optional<client_error>& trouble) {
  revise(files, [&](submission& now, const job_files::contents& found) {
    if (now.is_submitted || found.evidence.claimed) return;
    if (files.folder().is_cancel_requested()) return cancel_before_start(files);
    if (trouble) {
      now.remark = remark_on(*trouble);
      return;
    }
    now.is_submitted = true;
    files.write(now);
    try {
      now = {.is_submitted = true, .slurm_job_id = slurm.submit(record)};
    } catch (const client_error& error) {
      if (error.may_pass) {
        trouble = error;
        if (!slurm.is_stopped()) now.remark = remark_on(error);
        return;
      }
      files.folder().forestall({.ending = os::ending::spawn_failed,
                                .error = fmt::format("Slurm did not take it: {}", error.what()),
                                .ended_at = wall_clock_now()});
    }
  });
}

void reconcile(const job_files& files, const queue_entry* entry, timestamp asked_at) {
  revise(files, [&](submission& now, const job_files::contents& found) {
    if (!now.is_submitted) return;
    if (entry != nullptr) {
      now = {.is_submitted = true, .slurm_job_id = entry->id, .node = now.node};
      if (!entry->node.empty()) now.node = entry->node;
      if (entry->is_over()) return conclude(files, now, entry->state);
      note_progress(now, *entry);
    } else if (!now.missing_since || files.folder().inspect().keeper_alive) {
      now.missing_since = wall_clock_now();
    } else if (asked_at < *now.missing_since + time_to_turn_up) {
      return;
    } else if (now.slurm_job_id || found.evidence.claimed || files.notices()) {
      conclude(files, now, {});
    } else {
      now = {.remark = now.remark};  // It never reached Slurm.
    }
  });
}

void note_trouble(const job_files& files, const client_error& trouble) {
  revise(files, [&](submission& now, const job_files::contents&) {
    if (!now.is_submitted) return;
    now.remark = remark_on(trouble);
    now.missing_since.reset();
  });
}

void cancel_job(const job_files& files, const std::string& job_id, const client& slurm) {
  std::optional<submission> now;
  try {
    files.folder().request_cancel();
    now = files.read().submission;
  } catch (const std::runtime_error&) {
    return slurm.cancel(job_id);
  }
  try {
    if (now && now->is_submitted) slurm.cancel(job_id);
    // Otherwise Slurm may yet get it, and the job must last for it to be cancelled there.
    if (!now || !now->is_submitted || now->slurm_job_id) cancel_before_start(files);
  } catch (const client_error& trouble) {
    note_trouble(files, trouble);
  }
}

}  // namespace bulkhead::slurm

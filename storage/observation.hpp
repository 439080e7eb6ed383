#pragma once

#include "keeper/job_folder.hpp"
#include "messages/job.hpp"

namespace bulkhead {

struct observed_job {
  bulkhead::job job;
  os::job_evidence evidence;    // Not gathered for a job that was already settled.
  bool is_recorded = true;      // False if the store could not take the news.
  bool is_readable = true;      // False if the folder could not be read, so there is no evidence.
  bool has_turn = false;        // It may run. On a cluster it can be `queued` all the same.
  bool awaits_verdict = false;  // It has ended on a cluster, which has yet to say why.
};

/// Brings a stored record up to date from the job's folder, which its keeper may have written
/// while no server ran. If the keeper has died, this also sweeps up the job's processes, so that
/// nobody sees a lost job whose processes still run.
observed_job observe(job stored, const os::job_folder& folder);

}  // namespace bulkhead

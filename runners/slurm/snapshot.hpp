#pragma once

#include "config/runner.hpp"

namespace bulkhead::slurm {

/// Adds what the job's folder holds, from its keeper and from Slurm. It never asks the controller.
void add_to_snapshot(job_snapshot& now, const os::job_folder& folder);

}  // namespace bulkhead::slurm

#pragma once

#include "config/runner.hpp"

namespace bulkhead {

/// Brings a stored record up to date from the job's folder, which its keeper may have written
/// while no server ran. If the keeper has died, this also sweeps up the job's processes, so that
/// nobody sees a lost job whose processes still run.
job_snapshot take_snapshot(job stored, const os::job_folder& folder, const runner_set& runners);

}  // namespace bulkhead

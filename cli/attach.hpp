#pragma once

#include "keeper/job_folder.hpp"

namespace bulkhead::cli {

/// Puts the user's terminal on the job's, until they detach or its keeper is gone. The job's bytes
/// never reach that terminal, which could be made to do more than show them: it gets the screen,
/// drawn anew. Throws `failure`.
void attach_terminal(const os::job_folder& folder, const std::string& job_id);

}  // namespace bulkhead::cli

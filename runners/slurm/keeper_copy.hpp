#pragma once

#include <string>

#include "keeper/client.hpp"

namespace bulkhead::slurm {

/// Copies the keeper and its library to the folder that is shared with the nodes. They then need no
/// installation, and a job that waits through an upgrade gets those that it was submitted with.
/// Returns the keeper's path from a job's folder.
std::string copy_keeper(const os::keeper_program& keeper, const std::string& shared_folder);

}  // namespace bulkhead::slurm

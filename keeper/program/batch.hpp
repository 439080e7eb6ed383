#pragma once

namespace bulkhead::os {

/// Keeps the job whose folder is the current one, as the batch script on a cluster's node.
/// Returns the status for the cluster's own accounts.
int run_on_node();

}  // namespace bulkhead::os

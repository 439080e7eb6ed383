#pragma once

#include <span>
#include <string>

namespace bulkhead::os {

/// Keeps the job whose folder is the current one, as `batch_argument` describes. Returns the status
/// for the runner's own accounts.
int run_batch(const std::string& passed_prefixes, std::span<char*> notes);

}  // namespace bulkhead::os

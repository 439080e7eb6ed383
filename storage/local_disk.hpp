#pragma once

#include <filesystem>

namespace bulkhead {

/// Throws a `failure` if the state folder is, or would be made, on a network file system.
/// LMDB keeps its locks in shared memory, so two machines would both write, and damage the store.
void require_local_disk(const std::filesystem::path& state_dir);

}  // namespace bulkhead

#pragma once

#include "tools/files/disk/folders.hpp"

namespace bulkhead::os {

/// Never overwrites. Creates the missing folders above `to`, and takes its turn in both folders.
/// Between file systems it makes a copy, which appears whole and is on disk before anything is
/// removed. Errors throw as in roots.hpp.
void move_entry(const rooted_path& from, const rooted_path& to, const patience& caller);

}  // namespace bulkhead::os

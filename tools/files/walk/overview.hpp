#pragma once

#include "tools/files/walk/tree.hpp"

namespace bulkhead::files {

/// The shape of a whole tree in about `max_bytes` of text. Shallow and small folders are opened
/// first, and each of the others has the number of files that it leaves out. The first entry, for
/// the tree itself, is there only if that has too many to list.
tree_page overview_of(const os::rooted_path& start, const walk_options& options,
                      std::size_t max_bytes, allowance& left);

}  // namespace bulkhead::files

#pragma once

/// Going through folders that commands write in, and keeping small notes beside them.

#include <sys/stat.h>

#include <functional>
#include <optional>
#include <string>

#include "base/record.hpp"

namespace bulkhead::os {

using entry_visitor = std::function<void(int folder, const std::string& name, const struct stat&)>;

/// Each entry after what it holds. It follows no link. A folder that its mode closes is opened for
/// the while.
/// Each level takes a descriptor, so it does not enter what is over 256 deep, and then returns
/// false.
bool visit_tree(int folder, const std::string& name, const entry_visitor& visit,
                mode_t needed = S_IRUSR | S_IXUSR, int levels_left = 256);

/// Empty if it is missing or damaged.
std::optional<record> read_note(const std::string& path);

/// Not synced, and a full disk must not keep a command from freeing it.
void try_writing(const std::string& path, std::string_view bytes);

}  // namespace bulkhead::os

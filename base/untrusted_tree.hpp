#pragma once

/// Work in folders that others have written in, where no link may be followed.

#include <sys/stat.h>

#include <functional>
#include <string>

#include "base/descriptor.hpp"

namespace bulkhead::os {

using entry_visitor = std::function<void(int folder, const std::string& name, const struct stat&)>;

/// Each entry after what it holds. It follows no link. A folder that its mode closes is opened for
/// the while.
/// Each level takes a descriptor, so it does not enter what is over 256 deep, and then returns
/// false.
bool visit_tree(int folder, const std::string& name, const entry_visitor& visit,
                mode_t needed = S_IRUSR | S_IXUSR, int levels_left = 256);

/// Opens a folder below `top`, making what is missing. Whatever else is in the way is renamed.
descriptor make_way(int top, std::string_view path);
void move_aside(int folder, const std::string& name);

/// A visitor that deletes.
void remove_entry(int folder, const std::string& name, const struct stat& status);
/// Whatever its modes.
void remove_tree(const std::string& path);

}  // namespace bulkhead::os

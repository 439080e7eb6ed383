#pragma once

/// Walls that need no namespace. They cannot show a folder elsewhere, or hide that a file exists.

#include "sandbox/view.hpp"

namespace bulkhead::os {

/// Whether the kernel has it, in a version that lets files move between folders.
bool has_landlock();
/// Whether it also keeps signals and abstract sockets inside.
bool has_landlock_scopes();

/// Each of these narrows this thread, and what it starts, for good. After the second, a file can be
/// changed only through a descriptor from a thread that has had no more than the first. That
/// thread also reaches the store of changes.
void restrict_to_view(const view& shown, const confinement& cell);
void restrict_to_reading(const view& shown);

}  // namespace bulkhead::os

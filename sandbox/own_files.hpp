#pragma once

/// Small notes beside the folders that commands write in.

#include <optional>
#include <string>

#include "base/record.hpp"

namespace bulkhead::os {

/// Empty if it is missing or damaged.
std::optional<record> read_note(const std::string& path);

/// Not synced, and a full disk must not keep a command from freeing it.
void try_writing(const std::string& path, std::string_view bytes);

}  // namespace bulkhead::os

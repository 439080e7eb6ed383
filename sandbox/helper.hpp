#pragma once

/// Programs that are found outside the walls.

#include <string>

#include "messages/confinement.hpp"

namespace bulkhead::os {

/// Our own PATH, less the folders that the confined can write in.
std::string trusted_search_path(const confinement& cell);

/// Free of links. Empty if it is in none of those folders.
std::string find_trusted(const confinement& cell, const std::string& program);

}  // namespace bulkhead::os

#pragma once

#include <cstdint>

#include "config/settings.hpp"

namespace bulkhead {

/// The default of `jobs.min_free_bytes`, for the disk that has, or will have, the state folder.
std::uint64_t default_min_free_bytes(const settings& chosen);

}  // namespace bulkhead

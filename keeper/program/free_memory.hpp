#pragma once

#include <cstdint>

namespace bulkhead::os {

/// How much more our processes could take before the kernel kills one: the least that is left on
/// the machine or in any control group above us.
std::uint64_t free_memory_bytes();

}  // namespace bulkhead::os

#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace bulkhead::os {

/// Adds a part of one file to the end of another. Holes stay holes, and where the file system can,
/// the two share their blocks. `between_steps` may throw to end it. Errors throw
/// `std::system_error`.
void append_copy(
    int from, std::uint64_t offset, std::uint64_t size, int to, std::string_view shown,
    const std::function<void()>& between_steps = [] {});

}  // namespace bulkhead::os

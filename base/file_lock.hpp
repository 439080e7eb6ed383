#pragma once

#include <string>

#include "base/descriptor.hpp"

namespace bulkhead::os {

enum class if_busy { wait, fail };

/// These hold a `flock` on a descriptor of their own opening, so threads take turns as processes
/// do. A missing file is made.
[[nodiscard]] descriptor lock_file(const std::string& path, if_busy choice = if_busy::wait);
[[nodiscard]] descriptor lock_folder(const std::string& path);

}  // namespace bulkhead::os

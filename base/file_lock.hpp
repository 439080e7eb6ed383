#pragma once

#include <functional>
#include <string>

#include "base/descriptor.hpp"

namespace bulkhead::os {

enum class if_busy { wait, fail };

/// These hold a `flock` on a descriptor of their own opening, so threads take turns as processes
/// do. A missing file is made.
[[nodiscard]] descriptor lock_file(const std::string& path, if_busy choice = if_busy::wait);
[[nodiscard]] descriptor lock_folder(const std::string& path);

enum class holders { one, many };

/// For a lock that another program may hold for ever. It polls, since a blocked `flock` cannot be
/// cancelled, and returns false as soon as `gives_up` says so.
[[nodiscard]] bool lock_unless(int file, holders allowed, const std::function<bool()>& gives_up);

}  // namespace bulkhead::os

#pragma once

#include <string_view>

namespace bulkhead::os {

/// Has the keeper's program be a sandbox's first process.
inline constexpr std::string_view init_argument = "sandbox-init";

/// Starts the shell, reaps, and tells the keeper outside how the shell ended.
///
///     keeper                 init
///                     <-     ready
///     launch          ->              with the `identity` of each root
///     terminate       ->              perhaps
///                     <-     exit     with `others_run`
[[noreturn]] void run_as_init();

}  // namespace bulkhead::os

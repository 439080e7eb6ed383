#pragma once

namespace bulkhead::os {

/// A sandbox's first process. It starts the shell, reaps, and tells the keeper how the shell ended.
///
///     keeper                 init
///                     <-     ready
///     launch          ->              with the `identity` of each root
///     terminate       ->              perhaps
///                     <-     exit     with `others_run`
[[noreturn]] void run_as_init();

}  // namespace bulkhead::os

#pragma once

namespace bulkhead::os {

/// Makes the namespace of sandbox/id_namespace.hpp, and keeps it standing. Its input is a bound
/// socket, and its output takes the cause of a failure.
int run_anchor();

}  // namespace bulkhead::os

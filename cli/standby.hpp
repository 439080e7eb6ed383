#pragma once

#include "app/part.hpp"

namespace bulkhead::cli {

/// The process that storage/standby.hpp starts. It serves its server's queues, once that has gone,
/// until no job waits in them. Returns the exit status.
int stand_by(part_list parts);

}  // namespace bulkhead::cli

#pragma once

#include "messages/confinement.hpp"

namespace bulkhead::os {

/// Brings the links in the sandbox's lasting folders in line with its aliases. What a command has
/// put in the place of one is renamed. Call it inside, where it can do only what a command can.
void update_aliases(const confinement& cell);

}  // namespace bulkhead::os

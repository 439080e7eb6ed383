#pragma once

#include "actors/runtime.hpp"
#include "storage/registry.hpp"

namespace bulkhead {

/// Offers each tenant what the catalog lets it use, beside the built-in tools.
void attach_gateway(runtime& actors, const registry& store);

}  // namespace bulkhead

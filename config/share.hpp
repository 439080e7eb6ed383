#pragma once

#include "config/settings.hpp"

namespace bulkhead {

/// Of a tenant: what its limits say, and else a part of what the machine has.
machine_share share_of(const settings& resolved);

}  // namespace bulkhead

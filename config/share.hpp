#pragma once

#include "base/json.hpp"
#include "config/settings.hpp"

namespace bulkhead {

/// Of a tenant: what its limits say, and else a part of what the machine has.
machine_share share_of(const settings& resolved);

/// The `[limits]` on calls and commands that are in force, by their keys.
json limits_on_work(const settings& resolved);

}  // namespace bulkhead

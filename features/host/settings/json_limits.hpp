#pragma once

#include "config/settings.hpp"

namespace bulkhead {

/// `written` has the keys of `[limits]`. Throws a `failure` for what that table would refuse.
void apply_limits(const json& written, limit_settings& limits);

/// Those that are in force.
json limits_of(const settings& tenant);

}  // namespace bulkhead

#pragma once

#include "config/deployment.hpp"

namespace bulkhead {

/// The host's unit, and nginx's files. This is `part::install`.
void add_host_files(deployment& wanted, const settings& chosen, const settings_flags& flags);

}  // namespace bulkhead

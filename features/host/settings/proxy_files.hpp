#pragma once

/// nginx's files. They throw `settings_error`.

#include "config/deployment.hpp"

namespace bulkhead {

/// Before this machine's host. Requires `chosen.host->nginx`.
deployed_file host_proxy_file(const settings& chosen);

/// Before several hosts. Requires `chosen.front`.
deployed_file front_file(const settings& chosen);

}  // namespace bulkhead

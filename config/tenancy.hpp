#pragma once

#include "config/settings.hpp"

namespace bulkhead {

/// `resolve_folders` for a host and each of its tenants. Throws `settings_error` unless the tenants
/// are apart from each other and from the host's own files.
void resolve_tenants(settings& chosen);

}  // namespace bulkhead

#pragma once

#include "features/host/settings/host_tables.hpp"

namespace bulkhead {

/// Why a tenant cannot work in its folders. Its own commands can bring that about, so it must cost
/// no other tenant anything.
struct tenant_trouble {
  std::string cause;
  bool is_resolved = false;  // If not, its settings are as they were written, and must not be used.

  bool operator==(const tenant_trouble&) const = default;
};

using tenant_troubles = std::map<std::string, tenant_trouble, std::less<>>;  // By name.

/// `resolve_folders` for a host and each of its tenants. Throws `settings_error` unless the tenants
/// are apart from each other and from the host's own files.
tenant_troubles resolve_tenants(settings& chosen);

/// What `resolve_tenants` would now say of this one.
std::optional<tenant_trouble> trouble_of(settings tenant);

}  // namespace bulkhead

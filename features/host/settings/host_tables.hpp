#pragma once

#include "features/host/settings/front_settings.hpp"
#include "features/host/settings/host_settings.hpp"

namespace bulkhead {

inline constexpr const char* default_template = "default";

/// `[host]`, `[tenants]`, `[templates]` and `[front]`.
struct host_tables {
  std::optional<host_settings> host;  // If the file has `[host]` or a tenant.
  std::vector<tenant_settings> tenants;
  std::map<std::string, tenant_settings> templates;  // With no roots.
  std::string why_no_workspaces;  // Once resolved, if no tenant can be made on demand.
  std::optional<front_settings> front;
};

inline const host_tables& tables_of(const settings& chosen) {
  return chosen.parts.of<host_tables>();
}

inline const std::vector<tenant_settings>& tenants_of(const settings& chosen) {
  return tables_of(chosen).tenants;
}

/// The two steps of `settings_reader`.
void read_host_tables(const settings_source& from, settings& chosen);
void read_tenants(const settings_source& from, settings& chosen);

}  // namespace bulkhead

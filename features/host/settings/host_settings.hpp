#pragma once

/// `[host]`, and who each of `[tenants]` is. docs/host.md explains them.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "transport/http/origin_policy.hpp"
#include "transport/http/server.hpp"

namespace bulkhead {

struct oauth_settings {
  std::string issuer;
  std::optional<http::url> jwks_url;
  std::optional<std::filesystem::path> jwks_file;
  std::vector<std::string> algorithms{"RS256", "ES256"};
  std::string scope = "mcp";
  std::optional<std::string> audience;  // Otherwise each tenant's own URL.
  std::string tenant_claim = "sub";

  bool operator==(const oauth_settings&) const = default;
};

struct nginx_settings {
  std::filesystem::path certificate;
  std::filesystem::path certificate_key;
};

struct host_settings : origin_rules {
  host_settings();

  bool behind_proxy = false;
  bool own_ids = true;
  http_limits connections;
  std::size_t loops = 0;  // Or one for each core.
  std::size_t max_concurrent = 64;
  std::size_t max_sessions = 16'384;
  milliseconds drain{40'000};
  std::optional<oauth_settings> oauth;
  std::optional<nginx_settings> nginx;
  std::optional<std::filesystem::path> workspaces;
  std::optional<http::url> preview_domain;  // Each port's origin is one name below it.
  std::optional<secret> admin_token;

  std::size_t loop_count() const;
  std::filesystem::path workspaces_beside(const std::filesystem::path& state_dir) const {
    return workspaces.value_or(state_dir.native() + "-workspaces");
  }
};

struct tenant_identity {
  std::string name;
  bool is_anonymous = false;
  std::vector<std::string> oauth_subjects;
  std::vector<std::string> written_roots;  // Sorted. They tell it from others of its name.
  std::string id;                          // The host learns it from the registry.
  bool is_made_on_demand = false;
};

struct tenant_settings : settings {
  tenant_identity tenant;
};

/// Refuses any other key that has not been read.
nginx_settings read_nginx(settings_table table);

host_settings read_host(settings_table table, const settings_flags& flags);

}  // namespace bulkhead

#pragma once

/// `[host]`, and who each of `[tenants]` is. docs/host.md explains them.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "messages/http.hpp"

namespace bulkhead {

class settings_table;

struct http_limits {
  std::size_t max_connections = 4096;
  milliseconds read_timeout{10'000};
  milliseconds idle_timeout{75'000};  // Longer than nginx keeps a connection to us.
};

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

struct host_settings {
  http::authority listen{"127.0.0.1", 8765};
  bool behind_proxy = false;
  std::optional<http::url> public_url;
  std::vector<std::string> allowed_hosts;
  std::vector<std::string> allowed_origins;
  http_limits connections;
  std::size_t max_concurrent = 64;
  std::size_t max_sessions = 16'384;
  milliseconds drain{40'000};
  std::optional<oauth_settings> oauth;
  std::optional<nginx_settings> nginx;
};

struct tenant_identity {
  std::string name;
  bool is_anonymous = false;
  std::vector<std::string> oauth_subjects;
};

inline constexpr const char* plain_name_rule =
    "at most 64 letters, digits, - and _, with a letter or digit first";
bool is_plain_name(std::string_view text);

inline constexpr const char* tenant_name_rule =
    "at most 64 letters, digits, - and _, with a letter or digit first, and not starting ws- or "
    "sb-";
bool is_tenant_name(std::string_view text);

/// A numeric address with a port; "localhost" is 127.0.0.1.
std::optional<http::authority> parse_listen_address(std::string_view text);

/// Refuses any other key that has not been read.
nginx_settings read_nginx(settings_table table);

host_settings read_host(settings_table table, const std::optional<http::authority>& listen_flag);

}  // namespace bulkhead

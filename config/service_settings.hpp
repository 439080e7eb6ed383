#pragma once

/// `[tunnel]` and `[service]`: what `bulkhead install` sets up.

#include <filesystem>
#include <optional>
#include <string>

#include "config/profile.hpp"
#include "config/secret.hpp"

namespace bulkhead {

class settings_table;

struct tunnel_settings {
  std::string id;
  secret_reference api_key;
  std::optional<std::filesystem::path> client;
  std::string client_version = "0.0.15";
  std::size_t max_inflight_requests;
  std::size_t max_concurrent_requests;
};

enum class service_scope { user, system };

struct service_settings {
  std::string name = "bulkhead";
  service_scope scope = service_scope::user;
  std::filesystem::path credentials_dir;
  std::optional<std::filesystem::path> environment_file;

  /// Where a secret is when the service is not running. Not for a variable.
  std::filesystem::path stored_file(const secret_reference& secret) const {
    return secret.from == secret_reference::source::file ? std::filesystem::path{secret.name}
                                                         : credentials_dir / secret.name;
  }

  std::string tunnel_unit() const { return name + "-tunnel.service"; }
};

/// Empty if the file has no such table.
std::optional<tunnel_settings> read_tunnel(settings_table table, const profile& offered);
service_settings read_service(settings_table table, bool names_user);

}  // namespace bulkhead

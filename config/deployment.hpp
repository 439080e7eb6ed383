#pragma once

/// The files that a settings file calls for, made from `config/templates/`.

#include <filesystem>
#include <string>
#include <vector>

#include "config/settings.hpp"

namespace bulkhead {

struct deployed_file {
  std::filesystem::path path;
  std::string text;
};

/// Where systemd, tunnel-client and nginx keep things for one scope.
struct service_folders {
  explicit service_folders(service_scope scope);

  std::filesystem::path units;
  std::filesystem::path profiles;
  std::filesystem::path proxy;
  std::filesystem::path runtime;
};

/// Every deployed file starts with this, and then names its settings file.
inline constexpr std::string_view deployed_marker = "# Written by `bulkhead install` from ";
std::string deployed_header(const settings& chosen);

/// Without . or .., since systemd ignores such a path. What .. means depends on links.
std::string deployed_path(const std::filesystem::path& path);

/// Where the running tunnel-client says at which URL its health is.
std::filesystem::path health_url_file(const service_settings& service);

/// Throws `settings_error` if they would do for `serve` but not for a service.
void require_deployable(const settings& chosen);

/// The settings and the secrets. A change to one takes a restart.
std::vector<std::filesystem::path> files_read_at_start(const settings& chosen);

/// tunnel-client's profile and its unit. Requires `chosen.tunnel`. Throws `settings_error`.
std::vector<deployed_file> tunnel_files(const settings& chosen, const std::filesystem::path& client,
                                        const std::vector<std::string>& server_command);

/// Requires `chosen.host`.
deployed_file host_unit_file(const settings& chosen, const std::vector<std::string>& host_command);

}  // namespace bulkhead

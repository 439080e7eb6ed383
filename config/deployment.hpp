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

/// Another program's service, which is reloaded when a file in its folder changes.
struct file_reader {
  const char* name;
  const char* folder;  // Below /etc, or a user's folder of settings.
};

/// What `install` looks after.
struct deployment {
  std::vector<deployed_file> files;       // Those that these settings call for.
  std::vector<std::string> tables;        // Those that can call for a file, as "[tunnel]" can.
  std::vector<std::string> name_endings;  // Of every file that it may have written before.
  std::vector<file_reader> readers;
  std::vector<std::filesystem::path> folders;  // The service's user must own these.
};

/// Where systemd and other programs keep things for one scope.
struct service_folders {
  explicit service_folders(service_scope scope);

  std::filesystem::path of(const file_reader& reader) const { return top / reader.folder; }

  std::filesystem::path top;
  std::filesystem::path units;
  std::filesystem::path profiles;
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

/// A systemd unit. Besides `fields`, `form` may have {header}, {name}, {network}, {account},
/// {secrets} and {target}. Throws `settings_error`.
deployed_file unit_file(const settings& chosen, const std::string& name, std::string_view form,
                        std::map<std::string, std::string> fields);

/// tunnel-client's profile and its unit. Requires `chosen.tunnel`. Throws `settings_error`.
std::vector<deployed_file> tunnel_files(const settings& chosen, const std::filesystem::path& client,
                                        const std::vector<std::string>& server_command);

}  // namespace bulkhead

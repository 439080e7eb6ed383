#pragma once

/// docs/reference/settings.md explains each setting. The defaults are here.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "config/network_settings.hpp"
#include "config/part_settings.hpp"
#include "config/profile.hpp"
#include "config/runner_settings.hpp"
#include "config/secret.hpp"
#include "config/service_settings.hpp"
#include "messages/confinement.hpp"
#include "messages/http.hpp"
#include "messages/job.hpp"

namespace bulkhead {

struct setting_description;

struct settings_error : std::runtime_error {
  using runtime_error::runtime_error;
};

inline constexpr std::size_t huge_bytes = std::size_t{1} << 50;
inline constexpr std::size_t longest_span_ms = 1'000'000'000'000;

struct limit_settings {
  std::size_t max_concurrent = default_profile.max_concurrent;
  std::size_t mailbox = 64;
  std::size_t max_waiters = 256;
  milliseconds max_queue{5000};
  milliseconds client_deadline{60'000};
  milliseconds shutdown_grace{2000};
  std::size_t max_request_bytes = 16 * mib;
  std::size_t max_calls_per_second = 0;  // No limit.
  std::size_t max_sessions = 256;
  resource_limits
      each_command;  // For a tenant, its memory and processes also count for all together.
  std::optional<std::uint64_t> max_disk_bytes;

  bool operator==(const limit_settings&) const = default;
};

struct sandbox_settings {
  bool enabled = false;
  bool is_stated = false;  // A flag or the file says whether it is on.
  bool is_personal =
      false;  // It is the user's own, with their toolchains, and they can allow more.
  std::vector<std::filesystem::path> read_roots;
  network_settings network;
  std::vector<std::string> devices;
  std::size_t max_scratch_bytes = default_scratch_bytes;
  std::vector<path_alias> aliases;  // How the roots were written, once they are resolved.
  std::string preview_url;          // As in `confinement`.

  bool operator==(const sandbox_settings&) const = default;
};

struct shell_settings {
  milliseconds default_timeout{20'000};
  milliseconds max_timeout{30'000};
  std::size_t max_output_bytes = 64 * kib;
  std::vector<std::string> pass_env;
  std::map<std::string, secret> secret_env;

  bool operator==(const shell_settings&) const = default;
};

struct default_and_ceiling {
  std::size_t fallback;
  std::size_t ceiling;

  bool operator==(const default_and_ceiling&) const = default;
};

struct file_settings {
  milliseconds default_timeout{10'000};
  default_and_ceiling results{200, 5000};
  default_and_ceiling scanned{500'000, 10'000'000};
  default_and_ceiling bytes{16 * kib, 64 * kib};
  std::size_t max_image_bytes = 3 * mib;
  std::size_t max_edit_bytes = 16 * mib;
  std::vector<std::string> heavy_folders{".git",  ".hg",         ".svn",          "node_modules",
                                         ".venv", "venv",        "__pycache__",   "target",
                                         ".tox",  ".mypy_cache", ".pytest_cache", ".ruff_cache",
                                         ".next", ".gradle",     ".cache",        ".terraform"};

  bool operator==(const file_settings&) const = default;
};

struct change_settings {
  bool enabled = true;
  change_limits limits;

  bool operator==(const change_settings&) const = default;
};

struct log_settings {
  std::uint64_t max_file_bytes = 8 * mib;
};

/// A server's, or one tenant's.
struct settings {
  std::filesystem::path file;  // It need not exist, unless a flag named it.
  bulkhead::profile profile = default_profile;
  std::filesystem::path state_dir;
  std::vector<std::filesystem::path> roots;
  std::vector<std::filesystem::path> private_paths;  // What file tools never reach.
  std::vector<std::filesystem::path> private_files;  // As written: more to go into those.
  std::optional<std::string> user;
  limit_settings limits;
  sandbox_settings sandbox;
  shell_settings shell;
  job_settings jobs;
  runner_set runner_kinds;
  runner_list runners;
  file_settings files;
  change_settings changes;
  log_settings log;
  std::optional<tunnel_settings> tunnel;
  service_settings service;
  part_settings parts;
  std::map<std::string, secret_reference> tenant_secrets;  // By the keys that name them.
  bool has_service = false;                                // `install` has something to set up.
  bool has_tenants = false;      // The file is for a server that many tenants reach over HTTP.
  bool is_tenant = false;        // These are one of theirs.
  bool is_for_one_call = false;  // A person makes it, and the process ends with it.

  bool has_system_service() const { return has_service && service.scope == service_scope::system; }

  /// Nothing says that it is also for `serve`.
  bool is_only_for_tenants() const {
    return has_tenants && !tunnel && roots.empty() && !sandbox.is_stated;
  }

  /// Whether tools would behave alike under both.
  bool is_same_workspace(const settings& other) const;

  /// Every secret that is named, by the key that names it.
  std::map<std::string, secret_reference> secret_references() const;
  /// Those that are read for commands to use.
  std::vector<secret_reference> commands_secrets() const;
};

/// What the command line says. It beats the file.
struct settings_flags {
  std::optional<std::string> config;
  std::optional<std::string> state_dir;
  std::optional<std::string> profile;
  std::vector<std::string> roots;
  std::optional<bool> sandbox;
  std::optional<http::authority> listen;  // Where tenants are served.
  bool reads_secrets = true;              // A command that runs nothing works without them.
  bool reads_tenant_secrets = false;
  runner_set runner_kinds;
  std::vector<const settings_reader*> readers;            // Those of this program's parts.
  std::vector<setting_description>* described = nullptr;  // Gets each key that is asked for.
};

/// Reads the file and the secrets that it names. Throws `settings_error`.
settings read_settings(const settings_flags& flags);
settings read_without_secrets(settings_flags flags);

/// One `[tenants.NAME]` but for its roots, with the defaults of the top level. Refuses any key that
/// neither it nor the caller has asked for.
settings read_tenant(settings_table& table, settings top_level, const settings_flags& flags);
void read_limits(settings_table table, limit_settings& limits);

std::filesystem::path default_settings_file();
std::filesystem::path default_state_dir();

}  // namespace bulkhead

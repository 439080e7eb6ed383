#pragma once

/// What an outside MCP server may do, and for whom. docs/catalog.md explains each key.

#include "base/json.hpp"
#include "config/settings.hpp"

namespace bulkhead {

struct upstream_policy {
  static constexpr std::size_t input_ceiling = mib;
  static constexpr std::size_t output_ceiling = 4 * mib;
  static constexpr milliseconds job_ceiling = std::chrono::hours{24};

  std::vector<std::string> tenants{"ws-*", "sb-*"};  // Patterns. These are `serve`'s workspaces.
  std::optional<std::string> prefix;
  /// By table, and then by name or "*": "blocked", "catalog_only" or "enabled".
  std::map<std::string, std::map<std::string, std::string>> permissions;
  std::vector<std::filesystem::path> read_roots;
  std::vector<std::filesystem::path> write_roots;
  network_settings network;  // Its credentials have no values.
  variable_map variables;
  bool keeps_data = false;
  std::map<std::string, secret_reference> secrets;  // By variable, or for a URL by header.
  milliseconds timeout{10'000};
  std::optional<milliseconds> job_timeout;  // For how much longer a call may then go on, as a job.
  std::size_t max_input_bytes = 64 * kib;
  std::size_t max_output_bytes = 256 * kib;

  bool covers(const std::string& tenant) const;
  std::string permission_of(const std::string& table, const std::string& name) const;
  bool enables_something() const;
  /// If not, it needs neither the switch nor an approval.
  bool opens_something() const;
};

/// Whether it can name a variable, a header or the start of a tool.
bool is_word(std::string_view text);

/// Makes them real paths. Throws `settings_error` for one that no server may have.
void resolve_roots(upstream_policy& policy, const settings& resolved);

/// Its roots come back as real paths. Throws `settings_error`.
upstream_policy read_policy(const std::filesystem::path& file, const settings& resolved);

/// What is stored and hashed.
json encode(const upstream_policy& policy);
upstream_policy decode_policy(const json& fields);

/// The settings of a sandbox that has what the policy gives, and nothing of the tenant's.
/// They hold no secret. Throws `settings_error`.
settings sandbox_settings_for(const upstream_policy& policy, settings resolved);

}  // namespace bulkhead

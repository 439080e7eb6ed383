#pragma once

/// Where one discovery of an outside server stands. Its definition is stored apart, and never
/// changes.

#include <set>

#include "features/gateway/catalog/manifest.hpp"
#include "features/gateway/catalog/policy.hpp"
#include "features/gateway/settings.hpp"
#include "storage/registry.hpp"

namespace bulkhead {

inline constexpr record_kind revision_records{"revision"};
inline constexpr record_kind definition_records{"definition"};
/// What a running server listed, where that differed from its definition.
inline constexpr record_kind observed_list_records{"observation"};

/// No revision moves to an earlier one.
enum class catalog_state {
  discovered,
  validated,
  approved,
  enabled,
  degraded,
  disabled,
  quarantined,
  blocked
};

std::string_view name_of(catalog_state state);
bool may_move(catalog_state from, catalog_state to);

struct revision {
  std::string id;
  std::uint64_t sequence = 0;  // The order of discovery.
  std::string name;
  std::string version;
  std::string definition_hash;
  catalog_state state = catalog_state::discovered;
  std::vector<finding> findings;
  json history = json::array();  // Of `state`, `reason`, `by` and `at`.
  std::optional<upstream_policy> policy;
  std::string policy_hash;
  std::optional<std::string> policy_approval;
  std::set<std::string> claimed_tenants;  // The patterns of every policy that was approved for it.

  /// Whether it has had the right to run for that tenant. No older one of its name then does.
  bool has_claimed(const std::string& tenant) const;
  bool is_live() const { return state < catalog_state::disabled; }
};

/// What is stored, and what the CLI and the console show.
json encode(const revision& record);

/// The id of the newest revision of that name, or else what was written.
std::string revision_named(const registry::transaction& view, const std::string& written);
/// The same, but one that is enabled or degraded comes first.
std::string serving_revision_named(const registry::transaction& view, const std::string& written);

/// What to run about a quarantine, as the end of a sentence.
std::string recovery_of(const revision& record);

/// Throws `failure` if there is none.
revision load_revision(const registry::transaction& view, const std::string& id);
/// Oldest first.
std::vector<revision> load_revisions(const registry::transaction& view);
/// Throws `failure` unless it has the revision's hash.
manifest load_definition(const registry::transaction& view, const revision& of);

}  // namespace bulkhead

#pragma once

/// Bearer tokens of our own. Only their hashes are stored.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "storage/registry.hpp"

namespace bulkhead {

inline constexpr std::string_view token_prefix = "bh_";

struct token_record {
  std::string id;
  std::optional<std::string> tenant;  // Empty for an admin's.
  std::optional<std::string> name;
  timestamp created_at;
  std::optional<timestamp> expires_at;
  std::optional<timestamp> revoked_at;
  std::optional<std::string> tenant_id;  // If that is not just the tenant's name.

  bool is_for(std::string_view id) const { return tenant && tenant_id.value_or(*tenant) == id; }

  /// "active", "expired" or "revoked"
  std::string_view state() const;
  bool is_active() const { return state() == "active"; }

  /// What people are shown.
  json fields() const;
};

/// Fills in the id and the time of creation. Returns the token, which is never seen again.
std::string create_token(const registry& store, token_record& record);
std::string create_token(registry::transaction& change, token_record& record);
/// One that somebody is to keep, so it is audited.
std::string issue_token(const registry& store, const std::string& who, token_record& record);

void erase_token(const registry& store, std::string_view token);
void erase_tokens_for(registry::transaction& change, const std::set<std::string>& tenant_ids);

/// Oldest first.
std::vector<token_record> list_tokens(const registry& store);

/// By its id, or the token itself. It is audited, and throws `failure` if there is no such token.
token_record revoke_token(const registry& store, const std::string& who, const std::string& id);

/// Looks tokens up for requests. It remembers each until any process changes the registry.
class token_finder {
 public:
  explicit token_finder(const registry& store) : store_(store) {}

  /// In any state.
  std::optional<token_record> find(std::string_view token);

 private:
  const registry& store_;
  std::size_t snapshot_ = 0;
  std::map<std::string, token_record> by_hash_;
};

}  // namespace bulkhead

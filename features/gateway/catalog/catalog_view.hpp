#pragma once

#include <map>
#include <memory>

#include "features/gateway/catalog/listed_item.hpp"

namespace bulkhead {

/// A revision under one policy.
struct catalog_entry {
  revision record;
  std::shared_ptr<const manifest> definition;
  std::vector<listed_item> items;
  std::multimap<std::string, std::size_t, std::less<>> by_name;  // Indices into `items`.

  /// Differs if anything does that a running server depends on.
  std::string key() const { return record.id + '/' + record.policy_hash; }
};

using entry_ptr = std::shared_ptr<const catalog_entry>;

/// The whole catalog at one moment. It never changes. Listing and calling both ask it, so one
/// policy covers both.
class catalog_view {
 public:
  catalog_view() = default;
  /// It shares what has not changed with `before`.
  catalog_view(const registry::transaction& stored, const catalog_view& before);

  /// Who is asking.
  struct audience {
    const std::string& tenant;
    gateway_settings switches;
  };

  /// Those that may run for it, oldest first. A withdrawal never lets an older revision of the same
  /// name back in.
  std::vector<entry_ptr> running_for(const audience& asker) const;

  json list(const audience& asker, const mcp::item_kind& kind) const;

  struct match {
    entry_ptr entry;
    const listed_item* item;
    std::optional<std::string> denial;
  };
  /// Empty if no revision, in any state, has it. A resource may fit a template.
  std::optional<match> find(const audience& asker, const mcp::item_kind& kind,
                            std::string_view name) const;

  const std::string& edition() const { return edition_; }
  const std::vector<entry_ptr>& entries() const { return entries_; }

 private:
  std::string edition_;
  std::vector<entry_ptr> entries_;
};

/// Why the revision does not run, for any tenant.
std::optional<std::string> obstacle_to(const revision& record, const gateway_settings& switches);

}  // namespace bulkhead

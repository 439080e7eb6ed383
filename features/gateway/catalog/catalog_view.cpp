#include "features/gateway/catalog/catalog_view.hpp"

#include <fmt/core.h>

#include <set>

namespace bulkhead {
namespace {

entry_ptr entry_for(revision record, const registry::transaction& stored, const entry_ptr& before) {
  if (before && encode(before->record) == encode(record)) return before;
  auto definition = before ? before->definition : nullptr;
  try {
    if (!definition) definition = std::make_shared<manifest>(load_definition(stored, record));
  } catch (const failure&) {
    record.state = catalog_state::blocked;  // `mcp show` reports the damage. The others go on.
    return std::make_shared<catalog_entry>(catalog_entry{std::move(record)});
  }
  auto items = items_of(*definition, record.policy.value_or(upstream_policy{}));
  catalog_entry entry{std::move(record), std::move(definition), std::move(items)};
  for (std::size_t index = 0; const auto& each : entry.items)
    entry.by_name.emplace(each.name, index++);
  return std::make_shared<catalog_entry>(std::move(entry));
}

/// One that is listed by name is governed by that name, whatever template it also fits.
const listed_item* offer_in(const catalog_entry& entry, const mcp::item_kind& kind,
                            std::string_view name) {
  const listed_item* found = nullptr;
  for (auto [each, last] = entry.by_name.equal_range(name); each != last; ++each) {
    const auto& item = entry.items[each->second];
    if (item.kind == &kind && (found == nullptr || item.is_open())) found = &item;
  }
  // Templates cost time to try, so only those that an operator has let in are.
  if (found != nullptr || kind.takes_prefix() || entry.record.claimed_tenants.empty()) return found;
  for (const auto& item : entry.items) {
    const bool decides = found == nullptr || item.permission == "blocked" ||
                         (item.is_open() && found->permission != "blocked");
    if (item.kind == &mcp::template_kind && decides && fits_template(item.name, name))
      found = &item;
  }
  return found;
}

}  // namespace

std::optional<std::string> obstacle_to(const revision& record, const gateway_settings& switches) {
  if (!switches.executes()) return fmt::format("governance.{} is false", switches.closed_switch());
  if (record.state == catalog_state::quarantined)
    return "its revision is quarantined; " + recovery_of(record);
  if (record.state != catalog_state::enabled)
    return fmt::format("its revision is {}", name_of(record.state));
  if (!record.policy_approval || !record.policy->enables_something())
    return "it has no approved policy that enables anything";
  return std::nullopt;
}

catalog_view::catalog_view(const registry::transaction& stored, const catalog_view& before)
    : edition_(stored.edition()) {
  for (auto& record : load_revisions(stored)) {
    // Revisions are only ever added.
    const auto index = entries_.size();
    const bool is_known =
        index < before.entries_.size() && before.entries_[index]->record.id == record.id;
    entries_.push_back(
        entry_for(std::move(record), stored, is_known ? before.entries_[index] : nullptr));
  }
}

std::vector<entry_ptr> catalog_view::running_for(const audience& asker) const {
  std::vector<entry_ptr> running;
  for (const auto& entry : entries_) {
    const auto& record = entry->record;
    if (!record.has_claimed(asker.tenant)) continue;
    const auto older = std::find_if(running.begin(), running.end(), [&](const auto& each) {
      return each->record.name == record.name;
    });
    (older == running.end() ? running.emplace_back() : *older) = entry;
  }
  std::erase_if(running, [&](const entry_ptr& each) {
    return obstacle_to(each->record, asker.switches) || !each->record.policy->covers(asker.tenant);
  });
  return running;
}

json catalog_view::list(const audience& asker, const mcp::item_kind& kind) const {
  auto listed = json::array();
  std::set<std::string_view> names;
  for (const auto& entry : running_for(asker)) {
    for (const auto& item : entry->items) {
      if (item.kind == &kind && item.is_open() && names.insert(item.name).second)
        listed.push_back(item.definition);
    }
  }
  return listed;
}

std::optional<catalog_view::match> catalog_view::find(const audience& asker,
                                                      const mcp::item_kind& kind,
                                                      std::string_view name) const {
  std::optional<match> refused;
  for (const auto& entry : running_for(asker)) {
    const auto* item = offer_in(*entry, kind, name);
    if (item == nullptr) continue;
    if (item->is_open()) return match{entry, item};
    refused = {entry, item,
               item->permission == "enabled" ? "it is withheld: " + *item->withheld
                                             : "its policy is " + item->permission};
  }
  if (refused) return refused;
  // The newest that the tenant has had is the one whose fate it wants to know.
  for (const auto& entry : entries_) {
    const auto* item = offer_in(*entry, kind, name);
    if (item == nullptr || (refused && refused->entry->record.has_claimed(asker.tenant) &&
                            !entry->record.has_claimed(asker.tenant)))
      continue;
    refused = {
        entry, item,
        obstacle_to(entry->record, asker.switches)
            .value_or("its policy is not for this tenant, or a newer revision has replaced it")};
  }
  return refused;
}

}  // namespace bulkhead

#include "features/gateway/commands/revision_text.hpp"

#include <fmt/format.h>

#include "app/terminal.hpp"
#include "base/json_text.hpp"
#include "base/utf8.hpp"
#include "features/gateway/catalog/catalog_view.hpp"
#include "features/gateway/catalog/differences.hpp"
#include "features/gateway/catalog/health.hpp"

namespace bulkhead::cli {
namespace {

/// An item's definition is for reading before an approval, so none of it is left out.
std::string text_of_item(const json& item, const json& definition) {
  const auto text = fmt::format(
      "\n{} {}: {}{}\n", shown(item["kind"]), shown(item["name"]), shown(item["policy"]),
      item["policy"] == "enabled" && !item.contains("withheld") && item["listed_as"] != item["name"]
          ? ", as " + shown(item["listed_as"])
          : "");
  return text + text_of_definition(definition, item["name"]);
}

std::string text_of_items(const json& fields) {
  std::string text;
  auto item = fields["items"].begin();
  for (const auto& kind : mcp::item_kinds) {
    for (const auto& definition : fields["definition"][kind.field])
      text += text_of_item(*item++, definition);
  }
  return text;
}

std::string counts_of(const json& items) {
  std::vector<std::string> parts;
  for (const auto& kind : mcp::item_kinds) {
    std::size_t all = 0;
    std::size_t open = 0;
    for (const auto& item : items) {
      if (item["kind"] != kind.noun) continue;
      ++all;
      if (item["policy"] == "enabled" && !item.contains("withheld")) ++open;
    }
    if (all > 0) parts.push_back(fmt::format("{} of {}", open, counted(all, kind.noun)));
  }
  return parts.empty() ? "nothing" : fmt::format("{}", fmt::join(parts, ", "));
}

/// What other revisions mean for this one.
void add_rivals(json& warnings, const catalog_view& all, const std::string& id) {
  const auto own = std::find_if(all.entries().begin(), all.entries().end(),
                                [&](const auto& each) { return each->record.id == id; });
  for (const auto& other : all.entries()) {
    const auto& record = other->record;
    if (other == *own || record.claimed_tenants.empty() || !(*own)->record.is_live()) continue;
    if (record.name == (*own)->record.name) {
      if (record.sequence > (*own)->record.sequence)
        warnings.push_back(fmt::format(
            "once enabled, the newer {} replaces it for good, for the tenants of its policy",
            record.id));
      continue;
    }
    const auto shared =
        std::find_if((*own)->items.begin(), (*own)->items.end(), [&](const listed_item& item) {
          const auto rival = other->by_name.find(item.name);
          return record.is_live() && item.is_open() && rival != other->by_name.end() &&
                 other->items[rival->second].is_open();
        });
    if (shared == (*own)->items.end()) continue;
    warnings.push_back(fmt::format(
        "{} ({}) offers {} too. A tenant of both gets the server that was discovered first",
        record.id, record.name, shared->name));
  }
}

}  // namespace

std::string shown(const json& value) {
  return printable(with_hidden_shown(as_text(value)));
}

std::string text_of_definition(const json& definition, const json& name) {
  std::string text;
  for (const auto& field : definition.items()) {
    if (field.value() != name)
      text += fmt::format("  {}: {}\n", shown(field.key()), shown(field.value()));
  }
  return text;
}

std::string text_of_differences(const std::vector<difference>& differences) {
  std::string text;
  for (const auto& each : fields_of_differences(differences)) {
    text += fmt::format("{}{}{}: {}\n", shown(each["item"]), each["path"] == "" ? "" : " ",
                        shown(each["path"]), shown(each["change"]));
    if (each.contains("before")) text += "  - " + shown(each["before"]) + '\n';
    if (each.contains("after")) text += "  + " + shown(each["after"]) + '\n';
  }
  return text;
}

std::string text_of_health(const json& health) {
  const auto& note = health.contains("cause") ? health["cause"] : member(health, "code");
  return shown(health["state"]) + (note.is_null() ? "" : " (" + shown(note) + ')');
}

json describe(const operator_context& context, const revision& record) {
  const auto view = context.store.read();
  const auto definition = load_definition(view, record);
  auto fields = encode(record);
  fields.update({{"health", health_of(view, record, gateway_of(context.chosen))},
                 {"definition", encode(definition)},
                 {"warnings", hidden_characters_in(definition.lists)},
                 {"items", json::array()}});
  for (const auto& each : items_of(definition, record.policy.value_or(upstream_policy{}))) {
    json item{{"kind", each.kind->noun},
              {"name", each.own_name},
              {"listed_as", each.name},
              {"policy", each.permission}};
    set_if_present(item, "withheld", each.withheld);
    if (each.withheld)
      fields["warnings"].push_back(
          fmt::format("{} {} is withheld: {}", each.kind->noun, each.own_name, *each.withheld));
    fields["items"].push_back(std::move(item));
  }
  if (record.state == catalog_state::quarantined) fields["warnings"].push_back(recovery_of(record));
  add_rivals(fields["warnings"], catalog_view{view, {}}, record.id);
  return fields;
}

std::string text_of_revision(const json& fields, bool is_whole) {
  std::vector<table_row> rows;
  const auto add = [&](const std::string& label, const json& from, const char* key) {
    if (from.contains(key)) rows.push_back({label, shown(from[key])});
  };
  for (const char* key :
       {"revision_id", "name", "version", "state", "definition_hash", "policy_hash"})
    add(key, fields, key);
  if (fields["findings"].empty()) rows.push_back({"findings", "none"});
  for (const auto& each : fields["finding_details"])
    rows.push_back({"findings", shown(each["finding"]) + ": " + shown(each["detail"])});
  if (fields.contains("policy")) rows.push_back({"enables", counts_of(fields["items"])});
  if (fields["state"] == "enabled") rows.push_back({"health", text_of_health(fields["health"])});
  for (const auto& each : fields["warnings"]) rows.push_back({"warning", shown(each)});
  if (!is_whole) return in_columns(rows);

  for (const char* key : {"url", "package", "package_sha256", "executable", "args"})
    add(key, fields["definition"], key);
  add("policy", fields, "policy");
  for (const auto& step : fields["history"]) {
    rows.push_back({shown(step["state"]), fmt::format("{} by {}: {}", shown(step["at"]),
                                                      shown(step["by"]), shown(step["reason"]))});
  }
  return in_columns(rows) + text_of_items(fields);
}

}  // namespace bulkhead::cli

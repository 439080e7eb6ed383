#include "features/gateway/catalog/revision.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include "base/digest.hpp"
#include "base/suggestion.hpp"
#include "base/utf8.hpp"

namespace bulkhead {
namespace {

constexpr std::array<std::string_view, 8> state_names{"discovered",  "validated", "approved",
                                                      "enabled",     "degraded",  "disabled",
                                                      "quarantined", "blocked"};

failure damaged(const std::string& id) {
  return {
      error_class::storage_failed,
      fmt::format("The registry's record of {} is not what was written. Restore it from a backup.",
                  id)};
}

revision decode(const json& fields) try {
  const auto* state =
      std::find(state_names.begin(), state_names.end(), fields.at("state").get<std::string>());
  revision record{.id = fields.at("revision_id"),
                  .sequence = fields.at("sequence"),
                  .name = fields.at("name"),
                  .version = fields.at("version"),
                  .definition_hash = fields.at("definition_hash"),
                  .state = std::min(static_cast<catalog_state>(state - state_names.begin()),
                                    catalog_state::blocked),
                  .policy_hash = fields.value("policy_hash", ""),
                  .policy_approval = get_if_present<std::string>(fields, "policy_approval")};
  record.history = fields.at("history");
  fields.at("claimed_tenants").get_to(record.claimed_tenants);
  for (const auto& each : fields.at("finding_details"))
    record.findings.push_back({each.at("finding"), each.at("detail")});
  if (fields.contains("policy")) record.policy = decode_policy(fields["policy"]);
  return record;
} catch (const json::exception&) {
  throw damaged("a revision");
}

}  // namespace

std::string_view name_of(catalog_state state) {
  return state_names.at(static_cast<std::size_t>(state));
}

bool may_move(catalog_state from, catalog_state to) {
  using enum catalog_state;
  if (to == blocked) return true;
  if (to == quarantined) return from < disabled;
  if (to == disabled) return from == enabled || from == degraded;
  return static_cast<int>(to) == static_cast<int>(from) + 1;
}

bool revision::has_claimed(const std::string& tenant) const {
  const auto matches = [&](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), tenant.c_str(), 0) == 0;
  };
  return std::any_of(claimed_tenants.begin(), claimed_tenants.end(), matches) &&
         std::any_of(history.begin(), history.end(),
                     [](const json& step) { return member(step, "state") == "enabled"; });
}

json encode(const revision& record) {
  json fields{{"revision_id", record.id},
              {"sequence", record.sequence},
              {"name", record.name},
              {"version", record.version},
              {"definition_hash", record.definition_hash},
              {"state", name_of(record.state)},
              {"findings", json::array()},
              {"finding_details", json::array()},
              {"claimed_tenants", record.claimed_tenants},
              {"history", record.history}};
  for (const auto& [code, detail] : record.findings) {
    auto& codes = fields["findings"];
    if (std::find(codes.begin(), codes.end(), code) == codes.end()) codes.push_back(code);
    fields["finding_details"].push_back({{"finding", code}, {"detail", detail}});
  }
  if (record.policy)
    fields.update({{"policy", encode(*record.policy)}, {"policy_hash", record.policy_hash}});
  set_if_present(fields, "policy_approval", record.policy_approval);
  return fields;
}

std::string revision_named(const registry::transaction& view, const std::string& written) {
  auto id = written;
  if (view.get(revision_records, id)) return id;
  for (const auto& each : load_revisions(view)) {
    if (each.name == written) id = each.id;
  }
  return id;
}

std::string serving_revision_named(const registry::transaction& view, const std::string& written) {
  auto id = revision_named(view, written);
  if (id == written) return id;
  for (const auto& each : load_revisions(view)) {
    if (each.name == written && each.is_live() && each.state >= catalog_state::enabled)
      id = each.id;
  }
  return id;
}

std::string recovery_of(const revision& record) {
  // Its lists may depend on what its trial run is not given.
  const auto& policy = record.policy;
  const bool had_more =
      policy &&
      (policy->network != network_settings{} || !policy->secrets.empty() ||
       !policy->write_roots.empty()) &&
      std::ranges::count(record.findings, "manifest_mismatch", &finding::code) > 0;
  return fmt::format(
      "`bulkhead mcp update {0}` reviews it afresh{1}, and `bulkhead mcp remove {0}` drops it",
      record.name, had_more ? " (with --try-with-reach if that shows no change)" : "");
}

revision load_revision(const registry::transaction& view, const std::string& id) {
  if (const auto fields = view.get(revision_records, id)) return decode(*fields);
  std::set<std::string> names;
  for (const auto& each : load_revisions(view)) names.insert(each.name);
  throw failure{
      error_class::not_found,
      fmt::format("There is no revision or server {}.{} `bulkhead mcp list` has them all.",
                  in_quotes(id), suggestion_for(id, {names.begin(), names.end()}))};
}

std::vector<revision> load_revisions(const registry::transaction& view) {
  std::vector<revision> records;
  for (const auto& fields : view.all(revision_records)) records.push_back(decode(fields));
  std::sort(records.begin(), records.end(),
            [](const auto& a, const auto& b) { return a.sequence < b.sequence; });
  return records;
}

manifest load_definition(const registry::transaction& view, const revision& of) {
  const auto fields = view.get(definition_records, of.id);
  if (!fields || hash_of(*fields) != of.definition_hash) throw damaged(of.id);
  return decode_manifest(*fields);
}

}  // namespace bulkhead

#include "features/gateway/catalog/catalog.hpp"

#include <fmt/format.h>

#include <set>

#include "base/digest.hpp"
#include "base/random_id.hpp"
#include "base/untrusted_tree.hpp"
#include "base/utf8.hpp"
#include "features/gateway/catalog/folders.hpp"
#include "features/gateway/catalog/listed_item.hpp"

namespace bulkhead {
namespace {

using enum catalog_state;

void require_move(const revision& record, catalog_state to) {
  if (may_move(record.state, to)) return;
  constexpr std::array next_steps{"`mcp validate`", "`mcp approve`",
                                  "`mcp transition --state enable`"};
  throw failure{
      error_class::conflict,
      fmt::format("{} is {}, and cannot become {}. {}", record.id, name_of(record.state),
                  name_of(to),
                  record.state < enabled
                      ? fmt::format("Its next step is {}.",
                                    next_steps.at(static_cast<std::size_t>(record.state)))
                      : "States only move forward: `mcp discover` makes a new revision.")};
}

void enter(revision& record, catalog_state state, audit_event& event,
           const std::string& usual_reason) {
  if (event.why.empty()) event.why = usual_reason;
  record.state = state;
  record.history.push_back({{"state", name_of(state)},
                            {"reason", event.why},
                            {"by", event.who},
                            {"at", iso8601(event.at)}});
}

void enter_quarantine(revision& record, const std::vector<finding>& found, audit_event& event) {
  record.findings.insert(record.findings.end(), found.begin(), found.end());
  event.why = fmt::format(
      "{}", fmt::join(encode(record)["findings"].get<std::vector<std::string>>(), ", "));
  enter(record, quarantined, event, {});
}

void store(registry::transaction& open, const revision& record, audit_event& event) {
  event.details["state"] = name_of(record.state);
  open.put(revision_records, record.id, encode(record));
  open.announce();
}

std::vector<finding> findings_in_package_of(const manifest& described) {
  return described.package ? findings_in_package(*described.package) : std::vector<finding>{};
}

void require_known_names(const upstream_policy& policy, const manifest& described) {
  for (const auto& [table, values] : policy.permissions) {
    std::set<std::string> names{"*"};
    for (const auto& kind : mcp::item_kinds) {
      if (table != kind.capability) continue;
      for (const auto& item : described.lists[kind.field]) names.insert(item[kind.name_key]);
    }
    for (const auto& [name, value] : values) {
      if (names.contains(name)) continue;
      throw failure{
          error_class::invalid_argument,
          fmt::format(
              "The policy's [{}] names {}, which {} does not have. `mcp show` lists what it has.",
              table, in_quotes(name), described.name)};
    }
  }
}

}  // namespace

void catalog::require_enabled() const {
  if (switches_.mcp_governance_enabled) return;
  throw failure{error_class::denied,
                "The catalog is off: governance.mcp_governance_enabled is false."};
}

revision catalog::change(const char* what, const std::string& id, const std::string& reason,
                         const edit& apply) const {
  revision record;
  audited(store_, {who_, what, id, reason}, [&](registry::transaction& open, audit_event& event) {
    require_enabled();
    record = load_revision(open, id);
    event.details.update({{"name", record.name}, {"definition_hash", record.definition_hash}});
    apply(open, record, event);
    store(open, record, event);
  });
  return record;
}

revision catalog::discover(const std::function<manifest()>& read, const std::string& reason) const {
  // A package takes long to hash, and other writers should not wait for that.
  manifest described;
  try {
    require_enabled();
    described = read();
  } catch (const failure& refused) {
    // Not its message, which may quote the file.
    audited(store_,
            {who_, "mcp_discover", "",
             switches_.mcp_governance_enabled ? "the manifest was refused" : refused.message,
             json::object(), "denied"},
            [](auto&, auto&) {});
    throw;
  }
  auto found = findings_in_package_of(described);
  for (auto& each : findings_in_lists(described.lists)) found.push_back(std::move(each));
  const auto definition = json::parse(to_line(encode(described)));  // As it will be read back.
  revision record{.id = "rev_" + os::random_token(12),
                  .name = described.name,
                  .version = described.version,
                  .definition_hash = hash_of(definition)};
  audited(store_,
          {who_,
           "mcp_discover",
           record.id,
           reason,
           {{"name", record.name}, {"definition_hash", record.definition_hash}}},
          [&](registry::transaction& open, audit_event& event) {
            record.sequence = open.all(revision_records).size() + 1;
            enter(record, discovered, event, "read from a manifest");
            if (!found.empty()) enter_quarantine(record, found, event);
            open.put(definition_records, record.id, definition);
            store(open, record, event);
          });
  return record;
}

revision catalog::validate(const std::string& id, bool withholds_invalid,
                           const std::string& reason) const {
  std::vector<finding> found;
  if (const auto view = store_.read(); view.get(revision_records, id))
    found = findings_in_package_of(load_definition(view, load_revision(view, id)));
  return change("mcp_validate", id, reason, [&](auto& open, revision& record, audit_event& event) {
    require_move(record, validated);
    if (!found.empty()) return enter_quarantine(record, found, event);
    const auto described = load_definition(open, record);
    std::size_t invalid = 0;
    for (const auto& tool : described.lists["tools"]) {
      const auto fault = schema_fault_of(tool);
      if (fault && !withholds_invalid) {
        throw failure{
            error_class::invalid_argument,
            fmt::format(
                "The tool {} is not valid: {}. --withhold-invalid goes on without such tools.",
                in_quotes(tool["name"].template get<std::string>()), *fault)};
      }
      if (fault) ++invalid;
    }
    enter(record, validated, event,
          fmt::format("{}each schema fits its dialect{}",
                      described.package ? "the package has its hash, and " : "",
                      invalid > 0 ? fmt::format(", but for {} withheld", invalid) : ""));
  });
}

revision catalog::approve(const std::string& id, const std::optional<std::string>& approval,
                          const std::string& reason) const {
  return change("mcp_approve", id, reason, [&](auto& open, revision& record, audit_event& event) {
    require_move(record, approved);
    const json used =
        use_approval(open, approval, {approve_mcp_catalog, id, record.definition_hash});
    event.details["approval_id"] = *approval;
    enter(record, approved, event, used.at("reason"));
  });
}

revision catalog::transition(const std::string& id, catalog_state to,
                             const std::string& reason) const {
  return change("mcp_transition", id, reason, [&](auto&, revision& record, audit_event& event) {
    require_move(record, to);
    enter(record, to, event, {});
  });
}

revision catalog::set_policy(const std::string& id, const upstream_policy& policy,
                             const std::optional<std::string>& approval,
                             const std::string& reason) const {
  return change("mcp_policy", id, reason, [&](auto& open, revision& record, audit_event& event) {
    event.details["policy_hash"] = record.policy_hash = hash_of(encode(policy));
    record.policy = policy;
    record.policy_approval.reset();
    if (!record.is_live()) {
      throw failure{
          error_class::conflict,
          fmt::format("{} is {}, and takes no policy. `mcp discover` makes a new revision.", id,
                      name_of(record.state))};
    }
    require_known_names(policy, load_definition(open, record));
    if (!policy.opens_something()) return;
    if (!switches_.executes()) {
      throw failure{
          error_class::denied,
          "While governance.external_mcp_execution_enabled is false, a policy is catalog_only: "
          "it can enable nothing, and ask for no network, roots or secrets."};
    }
    const json used = use_approval(open, approval, {enable_mcp_execution, id, record.policy_hash});
    record.claimed_tenants.insert(policy.tenants.begin(), policy.tenants.end());
    event.details["approval_id"] = *(record.policy_approval = approval);
    if (event.why.empty()) event.why = used.at("reason");
  });
}

void catalog::quarantine(const std::string& id, const finding& found, const json& observed) const {
  change("mcp_quarantine", id, {}, [&](auto& open, revision& record, audit_event& event) {
    require_move(record, quarantined);
    enter_quarantine(record, {found}, event);
    if (observed.is_null()) return;
    event.details["observed_hash"] = hash_of(observed);
    open.put(observed_list_records, id, observed);
  });
}

std::string withdraw_approved(registry::transaction& open, json& approval, audit_event& event) {
  std::string said;
  for (auto& record : load_revisions(open)) {
    if (record.policy_approval != approval["id"].get<std::string>()) continue;
    approval["withdrew_policy_of"] = event.details["withdrew_policy_of"] = record.id;
    record.policy.reset();
    record.policy_approval.reset();
    store(open, record, event);
    said += fmt::format(" {} no longer has a policy.", record.id);
  }
  if (approval.contains("used_at_ms") && approval["action"] == approve_mcp_catalog.name) {
    said += fmt::format(" It had been used: to stop {}, use `bulkhead mcp transition`.",
                        approval["target"].get<std::string>());
  }
  return said;
}

void remove_unused_files(const registry& store, const state_folder& state) {
  // Listed first: whatever is there by now belongs to a revision that the view will have.
  std::vector<std::filesystem::path> present;
  std::error_code ignored;
  for (const auto& folder : {packages_in(state), upstream_sandboxes_in(state)}) {
    for (const auto& entry : std::filesystem::directory_iterator{folder, ignored})
      present.push_back(entry);
  }
  std::set<std::string> in_use;
  const auto view = store.read();
  for (const auto& record : load_revisions(view)) {
    if (!record.is_live()) continue;
    in_use.insert(record.id);
    if (const auto package = load_definition(view, record).package) in_use.insert(package->sha256);
  }
  for (const auto& path : present) {
    if (!in_use.contains(path.filename())) os::remove_tree(path);
  }
}

}  // namespace bulkhead

#include <fmt/core.h>

#include "app/startup.hpp"
#include "app/terminal.hpp"
#include "features/gateway/catalog/health.hpp"
#include "features/gateway/commands/commands.hpp"
#include "features/gateway/commands/revision_text.hpp"

namespace bulkhead::cli {
namespace {

check_outcome check_catalog(const json& summary) {
  std::map<std::string, json> newest;
  for (const auto& each : summary["revisions"]) newest[each["name"]] = each;
  for (const auto& [name, each] : newest) {
    if (each["state"] == "quarantined")
      return warning(
          fmt::format("{0} is quarantined: see `bulkhead mcp show {1}`, and `bulkhead mcp update "
                      "{0}` to recover",
                      name, shown(each["revision_id"])));
  }
  const auto& state = summary["health"]["state"];
  return {state == "unhealthy" || state == "restarting" ? check_status::warn : check_status::pass,
          fmt::format("{}, mode {}; health {}", counted(summary["revisions"].size(), "revision"),
                      shown(summary["mode"]), text_of_health(summary["health"]))};
}

check_outcome check_binding(const settings& chosen) {
  if (chosen.has_tenants || chosen.sandbox.enabled || !chosen.profile.runs_commands)
    return passed("no tool can reach the approvals or the catalog");
  return warning(
      "an agent's commands are not sandboxed, so it can run `bulkhead approval issue` itself: "
      "leave the sandbox on, or use the knowledge profile");
}

check_outcome check_audit(const registry& store) {
  const auto checked = verify_audit(store, {});
  if (checked.fault) throw std::runtime_error{"the chain is broken: " + *checked.fault};
  return passed(fmt::format("{}; the head is {}", counted(checked.events, "event"), checked.head));
}

}  // namespace

void check_governance(checklist& checks, const settings& resolved) {
  if (!gateway_of(resolved).executes() && !std::filesystem::exists(resolved.state_dir / "registry"))
    return;
  std::optional<registry> store;
  json summary;
  const auto opening = outcome_of([&] {
    require_own_state_folder(resolved);
    summary =
        catalog_summary(store.emplace(state_folder{resolved.state_dir}), gateway_of(resolved));
    return check_catalog(summary);
  });
  if (!summary.is_null() && summary["revisions"].empty() && !gateway_of(resolved).executes())
    return;
  checks.add("catalog", opening);
  checks.run("governance", [&] { return check_binding(resolved); });
  if (store) checks.run("audit", [&] { return check_audit(*store); });
}

}  // namespace bulkhead::cli

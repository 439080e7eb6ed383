#include "features/gateway/catalog/health.hpp"

#include <unistd.h>

#include <csignal>

#include "features/gateway/catalog/catalog_view.hpp"
#include "features/gateway/catalog/differences.hpp"

namespace bulkhead {
namespace {

constexpr record_kind health_records{"health"};
constexpr std::size_t most_differences = 20;

/// The worst stands for several.
int severity_of(const json& health) {
  constexpr std::array states{"disabled", "unknown", "healthy", "restarting", "unhealthy"};
  return static_cast<int>(std::find(states.begin(), states.end(), health.at("state")) -
                          states.begin());
}

json switched_off(const gateway_settings& switches) {
  return {{"state", "disabled"},
          {"code", switches.mcp_governance_enabled ? "external_mcp_execution_disabled"
                                                   : "mcp_governance_disabled"}};
}

}  // namespace

void record_probe(registry::transaction& change, const probe_outcome& outcome) {
  json fields{{"state", outcome.state},
              {"tenant", outcome.tenant},
              {"probed_at", iso8601(outcome.at)},
              {"pid", ::getpid()}};
  if (!outcome.cause.empty()) fields["cause"] = outcome.cause;
  change.put(health_records, outcome.revision_id + '/' + outcome.tenant, fields);
}

json health_of(const registry::transaction& view, const revision& record,
               const gateway_settings& switches) {
  if (!switches.executes()) return switched_off(switches);
  if (const auto obstacle = obstacle_to(record, switches))
    return {{"state", "disabled"}, {"code", "not_executable"}, {"cause", *obstacle}};
  auto probes = view.all(health_records, record.id + '/');
  if (probes.empty()) return {{"state", "unknown"}, {"code", "not_started"}};
  // The worst of the servers that still run. If none does, the last word.
  const auto rank = [](const json& probe) {
    const bool is_current = ::kill(probe.at("pid"), 0) == 0;
    return std::pair{is_current ? severity_of(probe) : 0, probe.at("probed_at").get<std::string>()};
  };
  return *std::max_element(probes.begin(), probes.end(),
                           [&](const json& a, const json& b) { return rank(a) < rank(b); });
}

json catalog_summary(const registry& store, const gateway_settings& switches) {
  json summary{{"mode", switches.executes() ? "execution" : "catalog_only"},
               {"health", switches.executes() ? json{{"state", "unknown"}, {"code", "not_started"}}
                                              : switched_off(switches)},
               {"revisions", json::array()}};
  const auto view = store.read();
  json quarantine;
  for (const auto& record : load_revisions(view)) {
    auto fields = encode(record);
    fields["reason"] = record.history.back().at("reason");
    for (const char* lengthy : {"history", "policy", "claimed_tenants"}) fields.erase(lengthy);
    if (const auto observed = record.state == catalog_state::quarantined
                                  ? view.get(observed_list_records, record.id)
                                  : std::nullopt) {
      auto differences = differences_between(load_definition(view, record).lists, *observed);
      differences.resize(std::min(differences.size(), most_differences));
      fields["differences"] = fields_of_differences(differences);
    }
    const auto& health = fields["health"] = health_of(view, record, switches);
    if (severity_of(health) > severity_of(summary["health"])) summary["health"] = health;
    if (record.state == catalog_state::quarantined && switches.executes()) {
      quarantine = {{"state", "unhealthy"},
                    {"code", "quarantined"},
                    {"cause", record.name + " is quarantined; " + recovery_of(record)}};
    }
    summary["revisions"].push_back(std::move(fields));
  }
  if (!quarantine.is_null()) summary["health"] = quarantine;
  return summary;
}

}  // namespace bulkhead

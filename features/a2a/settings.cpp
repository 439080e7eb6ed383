#include "features/a2a/settings.hpp"

#include <fmt/format.h>

#include "config/settings_table.hpp"

namespace bulkhead::a2a {

void read_settings(const settings_source& from, settings& chosen) {
  auto& own = chosen.parts.edit<a2a_settings>();
  from.governance.read({"a2a_gateway_enabled", "Lets the A2A inbox listen on loopback."},
                       own.is_enabled);
  from.governance.read({"a2a_network_exposure_enabled",
                        "Exposes nothing. If it is true, the inbox does not listen at all."},
                       own.asks_for_exposure);
  auto table = from.top.table("a2a");
  table.read({"max_tasks", "How many tasks the inbox keeps."}, own.max_tasks, 1, 10'000);
  table.read({"max_waiting_per_caller", "How many unanswered tasks one caller may have."},
             own.max_waiting_per_caller, 1, 10'000);
  table.refuse_unknown_keys();
}

std::optional<std::string> closed_because(const settings& chosen) {
  const auto& own = chosen.parts.of<a2a_settings>();
  std::vector<std::string_view> causes;
  if (!own.is_enabled) causes.emplace_back("governance.a2a_gateway_enabled is false");
  if (own.asks_for_exposure)
    causes.emplace_back(
        "governance.a2a_network_exposure_enabled is true, and the gateway runs on loopback or not "
        "at all");
  if (causes.empty()) return std::nullopt;
  return fmt::to_string(fmt::join(causes, "; "));
}

}  // namespace bulkhead::a2a

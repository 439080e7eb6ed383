#include "features/acp/part.hpp"

#include "config/settings_table.hpp"
#include "features/acp/commands/commands.hpp"
#include "features/acp/policy.hpp"

namespace bulkhead::cli {
namespace {

void read_switch(const settings_source& from, settings& chosen) {
  from.governance.read({"acp_adapter_enabled", "Lets `bulkhead acp` run."},
                       chosen.parts.edit<acp_settings>().is_enabled);
}

void add_commands(const command& top) {
  add_acp_policy(add_acp_relay(top));
}

std::optional<std::string> closed_because(const settings& chosen) {
  if (chosen.parts.of<acp_settings>().is_enabled) return std::nullopt;
  return "governance.acp_adapter_enabled is false";
}

constexpr std::array actions{acp_tool_call, acp_file_change};
constexpr protocol_switch protocol{"acp", "ready", closed_because};

}  // namespace

constexpr part acp_part{.reads = {.read = read_switch},
                        .add_commands = add_commands,
                        .actions = actions,
                        .protocol = &protocol};

}  // namespace bulkhead::cli

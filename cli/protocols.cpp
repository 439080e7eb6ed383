#include "app/terminal.hpp"
#include "cli/commands.hpp"
#include "features/a2a/inbox.hpp"

namespace bulkhead::cli {

int protocols_status(const options& given) {
  const auto switches = read_without_secrets(given.settings).governance;
  json fields;
  std::vector<table_row> rows;
  const auto add = [&](const char* name, const char* open_state,
                       const std::optional<std::string>& closed_because) {
    fields[name]["state"] = closed_because ? "disabled" : open_state;
    set_if_present(fields[name], "reason", closed_because);
    rows.push_back({name, fields[name]["state"], closed_because.value_or("")});
  };
  add("acp", "ready",
      switches.acp_adapter_enabled
          ? std::nullopt
          : std::optional<std::string>{"governance.acp_adapter_enabled is false"});
  add("a2a", "loopback_only", a2a::closed_because(switches));
  print_answer(given.json, fields, in_columns(rows));
  return exit_done;
}

}  // namespace bulkhead::cli

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>

#include "app/terminal.hpp"
#include "cli/commands.hpp"

namespace bulkhead::cli {
namespace {

int protocols_status(const options& given) {
  const auto chosen = read_without_secrets(given.settings);
  json fields;
  std::vector<table_row> rows;
  for (const auto* each : hooks_of(given.parts, &part::protocol)) {
    const auto cause = each->closed_because(chosen);
    auto& own = fields[each->name];
    own["state"] = cause ? "disabled" : each->state_if_open;
    set_if_present(own, "reason", cause);
    rows.push_back({each->name, own["state"], cause.value_or("")});
  }
  print_answer(given.json, fields, in_columns(rows));
  return exit_done;
}

}  // namespace

void add_protocols(const command& top) {
  auto& given = top.new_options();
  std::vector<std::string> names;
  for (const auto* each : hooks_of(given.parts, &part::protocol))
    names.push_back(boost::to_upper_copy(std::string{each->name}));
  if (names.empty()) return;
  top.group("protocols", fmt::format("See which of {} are on", fmt::join(names, " and ")))
      .add("status", "Print the state of each, and why", given, protocols_status)
      .with_json();
}

}  // namespace bulkhead::cli

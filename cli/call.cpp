#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/local_client.hpp"
#include "cli/terminal.hpp"
#include "messages/utf8.hpp"

namespace bulkhead::cli {
namespace {

bool takes_list(const tool* called, const std::string& name) {
  return called != nullptr &&
         std::any_of(called->parameters.begin(), called->parameters.end(), [&](const auto& each) {
           return each.name == name && each.kind == value_kind::text_list;
         });
}

/// Values stay strings: the tool converts them by its own schema, as it does for any client.
json arguments_from(const std::vector<std::string>& assignments, const tool* called) {
  auto arguments = json::object();
  for (const auto& assignment : assignments) {
    const auto equals = assignment.find('=');
    if (equals == std::string::npos) {
      throw usage_error{
          fmt::format("{} is not name=value. Quote a value that has spaces: "
                      "command='git status'",
                      in_quotes(assignment))};
    }
    const auto name = assignment.substr(0, equals);
    const auto value = assignment.substr(equals + 1);
    auto& argument = arguments[name];
    if (takes_list(called, name) && !argument.is_string() && !value.starts_with('[')) {
      argument.push_back(value);
    } else if (argument.is_null()) {
      argument = value;
    } else {
      throw usage_error{fmt::format("{} is given twice", in_quotes(name))};
    }
  }
  return arguments;
}

void print_tools(const toolbox& tools) {
  for (const auto& each : tools.all()) {
    std::string line = fmt::format("{:<15} {}\n{:<15}", each.name, each.title, "");
    for (const auto& wanted : each.parameters) {
      line +=
          wanted.required ? fmt::format(" {}=", wanted.name) : fmt::format(" [{}=]", wanted.name);
    }
    print(line.substr(0, line.find_last_not_of(" \n") + 1) + '\n');
  }
}

}  // namespace

int call(const options& given) {
  const auto chosen = adopt_settings(given.settings);
  opened_state state{chosen};
  assembly server{
      chosen, state, {.tenant = workspace_tenant(chosen.roots.front(), chosen.sandbox.enabled)}};
  if (given.tool.empty()) {
    given.json ? print(to_line({{"tools", server.tenant->tools.definitions()}}) + '\n')
               : print_tools(server.tenant->tools);
    return exit_done;
  }
  const auto arguments = arguments_from(given.assignments, server.tenant->tools.find(given.tool));
  return exit_soon_with(print_reply(call_tool(server, given.tool, arguments), given.json));
}

}  // namespace bulkhead::cli

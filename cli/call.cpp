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

/// An outside server converts nothing.
void convert_by_schema(json& arguments, const json& definition) {
  for (auto&& each : arguments.items()) {
    const auto& type =
        member(member(member(member(definition, "inputSchema"), "properties"), each.key().c_str()),
               "type");
    if (type.is_null() || std::find(type.begin(), type.end(), "string") != type.end()) continue;
    if (auto value = json::parse(each.value().get<std::string>(), nullptr, false);
        !value.is_discarded())
      each.value() = std::move(value);
  }
}

json outside_tools(const assembly& server) {
  if (!server.client.has_gateway()) return json::array();
  return server.actors.gateway().catalog()->list(audience_of(server.tenant->place), mcp::tool_kind);
}

void print_outside_tools(const json& tools) {
  for (const auto& each : tools) {
    auto line = each["name"].get<std::string>() + "\n" + std::string(15, ' ');
    const auto& required = member(each["inputSchema"], "required");
    for (const auto& wanted : member(each["inputSchema"], "properties").items()) {
      const bool is_required =
          std::find(required.begin(), required.end(), wanted.key()) != required.end();
      line += fmt::format(fmt::runtime(is_required ? " {}=" : " [{}=]"), printable(wanted.key()));
    }
    print(line.substr(0, line.find_last_not_of(" \n") + 1) + '\n');
  }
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
  const auto& tools = server.tenant->tools;
  if (given.tool.empty() && given.json) {
    auto all = tools.definitions();
    for (const auto& each : outside_tools(server)) all.push_back(each);
    print(to_line({{"tools", all}}) + '\n');
    return exit_done;
  }
  if (given.tool.empty()) {
    print_tools(tools);
    print_outside_tools(outside_tools(server));
    return exit_done;
  }
  auto arguments = arguments_from(given.assignments, tools.find(given.tool));
  for (const auto& each :
       tools.find(given.tool) == nullptr ? outside_tools(server) : json::array()) {
    if (each["name"] == given.tool) convert_by_schema(arguments, each);
  }
  return exit_soon_with(print_reply(call_tool(server, given.tool, arguments), given.json));
}

}  // namespace bulkhead::cli

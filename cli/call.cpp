#include <fmt/format.h>

#include <algorithm>

#include "app/local_client.hpp"
#include "app/terminal.hpp"
#include "base/utf8.hpp"
#include "cli/commands.hpp"

namespace bulkhead::cli {
namespace {

struct call_options : options {
  std::string tool;
  std::vector<std::string> assignments;  // name=value
};

const json& property_of(const json& definition, const std::string& name) {
  return member(member(member(definition, "inputSchema"), "properties"), name.c_str());
}

bool takes_list(const json& definition, const std::string& name) {
  return member(property_of(definition, name), "type") == "array";
}

/// Values stay strings: the tool converts them by its own schema, as it does for any client.
json arguments_from(const std::vector<std::string>& assignments, const json& called) {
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
void convert_by_schema(json& value, const json& schema) {
  const auto& type = member(schema, "type");
  if (value.is_array()) {
    for (auto& item : value) convert_by_schema(item, member(schema, "items"));
  } else if (!type.is_null() && std::find(type.begin(), type.end(), "string") == type.end()) {
    if (auto parsed = json::parse(value.get<std::string>(), nullptr, false); !parsed.is_discarded())
      value = std::move(parsed);
  }
}

json outside_tools(const workspace_server& server) {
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

int call_one_tool(const call_options& given) {
  const auto chosen = adopt_settings(given.settings);
  opened_state state{chosen};
  workspace_server server{
      given.parts,
      chosen,
      state,
      {.tenant = workspace_tenant(chosen.roots.front(), chosen.sandbox.enabled)}};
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
  const auto* own = tools.find(given.tool);
  const auto outside = own != nullptr ? std::nullopt
                                      : server.actors.gateway().find(server.tenant->place,
                                                                     mcp::tool_kind, given.tool);
  const auto definition = own != nullptr ? definition_of(*own)
                          : outside      ? outside->item->definition
                                         : json{};
  auto arguments = arguments_from(given.assignments, definition);
  for (auto&& each : arguments.items()) {
    if (outside) convert_by_schema(each.value(), property_of(definition, each.key()));
  }
  return exit_soon_with(
      print_reply(call_tool(server, given.tool, arguments, outside.has_value()), given.json));
}

}  // namespace

void add_call(const command& top) {
  auto& given = top.new_options<call_options>();
  top.add("call", "Make one tool call", given, call_one_tool)
      .with_workspace()
      .with_json()
      .argument("tool", &given.tool, "Leave it out to list the tools")
      .then_expects("A tool's arguments are written name=value.")
      .argument("arguments", &given.assignments, "Each name=value; repeat one for a list");
}

}  // namespace bulkhead::cli

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>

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

void print_tool(const json& definition, bool shows_title) {
  auto line = fmt::format("{:<15} {}", definition["name"].get<std::string>(),
                          shows_title ? definition.value("title", "") : "");
  boost::trim_right(line);
  line += '\n' + std::string(15, ' ');
  const auto& schema = member(definition, "inputSchema");
  const auto& required = member(schema, "required");
  for (const auto& name : required)
    line += fmt::format(" {}=", printable(name.is_string() ? name.get<std::string>() : ""));
  for (const auto& wanted : member(schema, "properties").items()) {
    if (std::find(required.begin(), required.end(), wanted.key()) == required.end())
      line += fmt::format(" [{}=]", printable(wanted.key()));
  }
  print(boost::trim_right_copy(line) + '\n');
}

int call_one_tool(const call_options& given) {
  auto chosen = adopt_settings(given.settings);
  chosen.is_for_one_call = true;
  opened_state state{chosen};
  workspace_server server{given.parts, chosen, state, {.tenant = join_workspace(state, chosen)}};
  const auto& tools = server.tenant->tools;
  const auto is_outside = [&](const std::string& name) {
    return tools.find(mcp::tool_kind, name).value_or(item_traits{}).is_relayed;
  };
  const auto all = tools.list(mcp::tool_kind);
  if (given.tool.empty() && given.json) {
    print(to_line({{"tools", all}}) + '\n');
    return exit_done;
  }
  if (given.tool.empty()) {
    for (const auto& each : all) print_tool(each, !is_outside(each["name"]));
    return exit_done;
  }
  const auto listed = std::find_if(all.begin(), all.end(),
                                   [&](const json& each) { return each["name"] == given.tool; });
  const auto definition = listed != all.end() ? *listed : json{};
  const bool outside = is_outside(given.tool);
  auto arguments = arguments_from(given.assignments, definition);
  for (auto&& each : arguments.items()) {
    if (outside) convert_by_schema(each.value(), property_of(definition, each.key()));
  }
  return exit_soon_with(print_reply(call_tool(server, given.tool, arguments, outside), given.json));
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

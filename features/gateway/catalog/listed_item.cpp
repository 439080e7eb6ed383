#include "features/gateway/catalog/listed_item.hpp"

#include <fmt/core.h>

#include <map>

#include "base/regex.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_tool_name = 64;

/// Mends what some clients refuse, where that loses nothing. Otherwise returns what is wrong.
std::optional<std::string> repair_tool(listed_item& tool) {
  static const RE2 built_in{"(shell|job|fs|runtime)_[a-z][a-z_]*|mcp_search|mcp_call"};
  static const RE2 unfit{"[^A-Za-z0-9_-]"};
  auto& listed = tool.definition;
  RE2::GlobalReplace(&tool.name, unfit, "_");
  if (tool.name.empty() || tool.name.size() > max_tool_name)
    return fmt::format("clients take names of 1 to {} characters", max_tool_name);
  if (RE2::FullMatch(tool.name, built_in) && tool.name.find("__") == std::string::npos)
    return "its name is of a kind that Bulkhead's own tools have";
  if (auto fault = schema_fault_of(listed)) return fault;
  if (member(member(listed, "execution"), "taskSupport") == "required")
    return "it runs only as a task, and tasks are not passed on";
  listed.erase("execution");

  auto& input = listed["inputSchema"];
  if (*input.emplace("type", "object").first != "object") return "its input is not an object";
  if (input.contains("oneOf") || input.contains("anyOf") || input.contains("allOf"))
    return "some clients refuse every tool if one has oneOf, anyOf or allOf at the root of its "
           "input";
  auto mirrored = take_header_marks(input);
  if (!mirrored) return "an x-mcp-header is not valid";
  tool.mirrored = std::move(*mirrored);

  if (member(member(listed, "outputSchema"), "type") == "object") {
    listed["outputSchema"].erase("$schema");
  } else {
    listed.erase("outputSchema");
  }
  return std::nullopt;
}

}  // namespace

std::vector<listed_item> items_of(const manifest& described, const upstream_policy& policy) {
  const auto prefix = policy.prefix.value_or(described.name + "__");
  std::vector<listed_item> items;
  for (const auto& kind : mcp::item_kinds) {
    std::map<std::string, std::string> owners;
    for (const auto& item : described.lists.at(kind.field)) {
      const std::string own_name = item.at(kind.name_key);
      auto& made = items.emplace_back(
          listed_item{&kind, own_name, kind.takes_prefix() ? prefix + own_name : own_name,
                      policy.permission_of(kind.capability, own_name)});
      made.definition = item;
      made.definition.erase("policy");
      if (&kind == &mcp::tool_kind) made.withheld = repair_tool(made);
      made.definition[kind.name_key] = made.name;
      if (made.is_open() && !owners.emplace(made.name, own_name).second)
        made.withheld = fmt::format("its name would be that of {}", owners[made.name]);
    }
  }
  return items;
}

std::optional<std::string> schema_fault_of(const json& tool) {
  if (!tool.contains("inputSchema")) return "it has no inputSchema";
  for (const char* field : schema_fields) {
    if (const auto fault = member(tool, field).is_null() && field != schema_fields.front()
                               ? std::nullopt
                               : dialect_fault_in(tool[field]))
      return fmt::format("in {}, {}", field, *fault);
  }
  return std::nullopt;
}

bool fits_template(std::string_view uri_template, std::string_view uri) {
  if (!uri.starts_with(uri_template.substr(0, uri_template.find('{')))) return false;
  std::string pattern;
  for (auto rest = uri_template; !rest.empty();) {
    const auto close = rest.find('}', rest.find('{'));
    const auto open = close == std::string_view::npos ? rest.size() : rest.find('{');
    pattern += RE2::QuoteMeta(std::string{rest.substr(0, open)});
    if (close == std::string_view::npos) break;
    const char sign = rest[open + 1];
    pattern += sign == '+' ? ".*"
               : sign == '/' || sign == '?' || sign == '&' || sign == '#'
                   ? fmt::format("(?:[{}].*)?", sign)
                   : "[^/?#]*";
    rest.remove_prefix(close + 1);
  }
  return RE2::FullMatch(piece_of(uri), RE2{pattern, RE2::Quiet});
}

}  // namespace bulkhead

#pragma once

/// The four lists that an MCP server has.

#include <algorithm>
#include <array>
#include <string_view>

namespace bulkhead::mcp {

struct item_kind {
  const char* noun;
  const char* field;       // In a manifest.
  const char* capability;  // Also its table in a policy.
  const char* list_method;
  const char* list_key;
  const char* name_key;
  const char* use_method;

  /// A URI is kept as it is, since results refer to it.
  constexpr bool takes_prefix() const { return std::string_view{name_key} == "name"; }
  /// The parameter of `use_method` that names one.
  constexpr const char* use_key() const { return takes_prefix() ? "name" : "uri"; }
};

// clang-format off
inline constexpr std::array<item_kind, 4> item_kinds{{
    {"tool",     "tools",              "tools",     "tools/list",               "tools",             "name",        "tools/call"},
    {"prompt",   "prompts",            "prompts",   "prompts/list",             "prompts",           "name",        "prompts/get"},
    {"resource", "resources",          "resources", "resources/list",           "resources",         "uri",         "resources/read"},
    {"template", "resource_templates", "resources", "resources/templates/list", "resourceTemplates", "uriTemplate", "resources/read"},
}};
// clang-format on

inline constexpr const item_kind& tool_kind = item_kinds[0];
inline constexpr const item_kind& template_kind = item_kinds[3];

/// The first whose `list_method` or `use_method` this is, or null.
inline const item_kind* kind_with(const char* item_kind::*which, std::string_view method) {
  const auto* found = std::find_if(item_kinds.begin(), item_kinds.end(),
                                   [&](const item_kind& each) { return method == each.*which; });
  return found == item_kinds.end() ? nullptr : found;
}

}  // namespace bulkhead::mcp

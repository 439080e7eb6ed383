#pragma once

/// The two tools that stand for all outside ones, where their definitions would fill a model's
/// context.

#include "features/gateway/catalog/catalog_view.hpp"
#include "messages/tool_result.hpp"

namespace bulkhead::tool_search {

inline constexpr const char* search_tool = "mcp_search";
inline constexpr const char* call_tool = "mcp_call";

/// They name the `servers`.
json definitions(const std::vector<entry_ptr>& servers);

/// `tools` are the definitions that would be listed. Throws `failure`, as does the next.
tool_result search(json given, const json& tools);

/// From the arguments of `call_tool`: the name of the tool that is meant, and its own arguments.
std::pair<std::string, json> unwrap(json given);

}  // namespace bulkhead::tool_search

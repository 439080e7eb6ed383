#pragma once

/// The JSON Schemas of outside tools. They are checked and passed on, and never evaluated.

#include <map>
#include <optional>
#include <string>

#include "base/json.hpp"

namespace bulkhead {

inline constexpr std::array schema_fields{"inputSchema", "outputSchema"};

/// What in it could make a client fetch, decode or work without bound.
std::optional<std::string> danger_in(const json& schema);

/// What is wrong with it by its dialect, which is 2020-12 unless `$schema` names another.
std::optional<std::string> dialect_fault_in(const json& schema);

/// Expands every local `$ref`. If one recurses or points elsewhere, or what they add uses up
/// `bytes_left`, it changes nothing.
void inline_refs(json& schema, std::size_t& bytes_left);

/// By header name, where each argument is that `x-mcp-header` wants repeated in a header.
using mirrored_arguments = std::map<std::string, json::json_pointer>;

/// Removes those marks from an input schema. Empty if one is not valid.
std::optional<mirrored_arguments> take_header_marks(json& schema);

}  // namespace bulkhead

#pragma once

#include "app/operator_context.hpp"
#include "features/gateway/catalog/differences.hpp"
#include "features/gateway/catalog/revision.hpp"

namespace bulkhead::cli {

/// The revision, with its health, what becomes of each of its items, and warnings.
json describe(const operator_context& context, const revision& record);

/// From those fields. `is_whole` adds the `definition`, the policy and the history.
std::string text_of_revision(const json& fields, bool is_whole);

/// A line for each of an item's fields, but for its `name`.
std::string text_of_definition(const json& definition, const json& name);

std::string text_of_differences(const std::vector<difference>& differences);

/// On one line, with nothing that could hide or move other text.
std::string shown(const json& value);
std::string text_of_health(const json& health);

}  // namespace bulkhead::cli

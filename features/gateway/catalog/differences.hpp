#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"

namespace bulkhead {

struct difference {
  std::string item;  // "tool echo", or "manifest" for what is not in a list.
  std::string path;  // A JSON pointer into the item. Empty if all of it was added or removed.
  std::optional<json> before;
  std::optional<json> after;
};

/// Between two encoded manifests, or their lists alone. The order of items does not count, and
/// nor does the `policy` that a manifest may give one.
std::vector<difference> differences_between(const json& before, const json& after);

json fields_of_differences(const std::vector<difference>& differences);

/// With each invisible, bidirectional or control character spelled out, as <U+202E>.
std::string with_hidden_shown(std::string_view text);

/// Where in the lists there are such characters.
std::vector<std::string> hidden_characters_in(const json& lists);

}  // namespace bulkhead

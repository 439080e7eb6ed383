#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bulkhead {

/// " Did you mean X?", with the names that `written` is a slip for or the end of. Empty for none.
std::string suggestion_for(std::string_view written, const std::vector<std::string>& names);

}  // namespace bulkhead

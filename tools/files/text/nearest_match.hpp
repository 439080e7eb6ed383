#pragma once

#include <string>
#include <string_view>

namespace bulkhead::files {

/// A few sentences that show the lines of `text` most like `wanted`. It takes linear time.
std::string nearest_match(std::string_view text, std::string_view wanted);

}  // namespace bulkhead::files

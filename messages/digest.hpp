#pragma once

#include <string>
#include <string_view>

namespace bulkhead {

/// As 64 hex digits.
std::string sha256(std::string_view bytes);

}  // namespace bulkhead

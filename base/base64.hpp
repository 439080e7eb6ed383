#pragma once

#include <string>
#include <string_view>

namespace bulkhead {

std::string to_base64(std::string_view bytes);
/// Stops at the first character that is not base64.
std::string from_base64(std::string_view text);

/// The alphabet of URLs, with no padding.
std::string from_base64url(std::string_view text);

/// In either alphabet, padded or not.
bool is_base64(std::string_view text);

}  // namespace bulkhead

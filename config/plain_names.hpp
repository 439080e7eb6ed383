#pragma once

/// The names that the settings give to things, which are safe in a path, a URL and a key.

#include <string_view>

namespace bulkhead {

inline constexpr const char* plain_name_rule =
    "at most 64 letters, digits, - and _, with a letter or digit first";
bool is_plain_name(std::string_view text);

inline constexpr const char* tenant_name_rule =
    "at most 64 letters, digits, - and _, with a letter or digit first, and not starting ws- or "
    "sb-";
bool is_tenant_name(std::string_view text);

}  // namespace bulkhead

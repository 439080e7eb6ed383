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

/// What a tenant stores is filed under its id. That is its name, with a dot and more after it
/// unless it is the first of that name in the settings.
inline std::string_view name_in_tenant_id(std::string_view id) {
  return id.substr(0, id.find('.'));
}

}  // namespace bulkhead

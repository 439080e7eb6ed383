#pragma once

#include "base/json.hpp"

namespace bulkhead {

/// For JSON that others wrote: empty if the member is missing or is no string.
inline std::string text_at(const json& fields, const char* key) {
  const auto& value = member(fields, key);
  return value.is_string() ? value.get<std::string>() : "";
}

/// A string as it is, and any other value as its JSON.
inline std::string as_text(const json& value) {
  return value.is_string() ? value.get<std::string>() : to_line(value);
}

}  // namespace bulkhead

#pragma once

#include "base/json.hpp"

namespace bulkhead {

/// For JSON that others wrote: empty if the member is missing or is no string.
inline std::string text_at(const json& fields, const char* key) {
  const auto& value = member(fields, key);
  return value.is_string() ? value.get<std::string>() : "";
}

}  // namespace bulkhead

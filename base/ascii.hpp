#pragma once

/// For the keeper, which Boost's forms of these would give all of C++'s locales, and 300 KiB.

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

namespace bulkhead::ascii {

inline std::string lowered(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char each) { return std::tolower(each); });
  return text;
}

inline std::string trimmed(std::string_view text, std::string_view dropped = " \t\r\n") {
  text.remove_prefix(std::min(text.find_first_not_of(dropped), text.size()));
  return std::string{text.substr(0, text.find_last_not_of(dropped) + 1)};
}

}  // namespace bulkhead::ascii

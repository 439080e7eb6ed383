#pragma once

#include <string>
#include <string_view>

namespace bulkhead {

/// Text that a shell takes for exactly this one word.
inline std::string shell_word(std::string_view word) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return std::string{word};
  std::string quoted = "'";
  for (const char each : word) each == '\'' ? quoted += R"('\'')" : quoted += each;
  return quoted + '\'';
}

}  // namespace bulkhead

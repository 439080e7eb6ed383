#pragma once

#include <string>

namespace bulkhead {

/// Cuts a longer text at the end of a line, since half of a rule would be another rule.
inline std::string whole_lines(std::string text, std::size_t max_bytes) {
  if (text.size() > max_bytes) text.erase(text.rfind('\n', max_bytes) + 1);
  return text;
}

}  // namespace bulkhead

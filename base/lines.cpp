#include "base/lines.hpp"

#include <algorithm>

namespace bulkhead::files {

std::uint64_t count_line_ends(std::string_view text) {
  constexpr std::size_t block = 128;  // A fixed count of narrow sums is what compilers vectorise.
  std::uint64_t total = 0;
  for (; text.size() >= block; text.remove_prefix(block)) {
    const char* bytes = text.data();
    std::uint8_t sum = 0;
    for (std::size_t at = 0; at < block; ++at)
      sum = static_cast<std::uint8_t>(sum + (bytes[at] == '\n' ? 1 : 0));
    total += sum;
  }
  return total + static_cast<std::uint64_t>(std::count(text.begin(), text.end(), '\n'));
}

}  // namespace bulkhead::files

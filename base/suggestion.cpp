#include "base/suggestion.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/utf8.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t longest_name = 128;
constexpr std::size_t most_suggested = 3;

/// People mix up letter case and separators.
std::string letters_of(std::string_view name) {
  std::string letters;
  for (const char each : name.substr(0, longest_name)) {
    const auto byte = static_cast<unsigned char>(each);
    if (std::isalnum(byte) != 0) letters += static_cast<char>(std::tolower(byte));
  }
  return letters;
}

/// Levenshtein's.
std::size_t distance_between(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    auto diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const auto replaced = diagonal + (letter == to[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({replaced, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion_for(std::string_view written, const std::vector<std::string>& names) {
  const auto wanted = letters_of(written);
  auto least = std::max<std::size_t>(wanted.size() / 4, 2);
  std::vector<std::string_view> nearest;
  for (const auto& name : names) {
    const auto known = letters_of(name);
    const bool is_part = std::min(wanted.size(), known.size()) >= 3 && known != wanted &&
                         (known.ends_with(wanted) || wanted.ends_with(known));
    const auto distance = is_part ? 1 : distance_between(wanted, known);
    if (distance < least) nearest.clear();
    least = std::min(least, distance);
    if (distance == least && distance < wanted.size() && nearest.size() < most_suggested)
      nearest.push_back(name);
  }
  std::string said;
  for (const auto name : nearest)
    said += (said.empty() ? " Did you mean " : " or ") + printable(name);
  return said.empty() ? said : said + '?';
}

}  // namespace bulkhead

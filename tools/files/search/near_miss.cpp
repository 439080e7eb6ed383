#include "tools/files/search/near_miss.hpp"

#include <algorithm>

#include "base/lines.hpp"
#include "base/utf8.hpp"

namespace bulkhead::files {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t min_wanted_bytes = 2;

std::string in_lower_case(std::string_view text) {
  std::string lower{text};
  for (char& each : lower) {
    if (each >= 'A' && each <= 'Z') each = static_cast<char>(each - 'A' + 'a');
  }
  return lower;
}

std::string_view longest_word(std::string_view lower) {
  std::string_view longest;
  while (!lower.empty()) {
    const auto word =
        lower.substr(0, lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_"));
    if (word.size() > longest.size()) longest = word;
    lower.remove_prefix(std::min(word.size() + 1, lower.size()));
  }
  return longest;
}

/// As much of the line around `place` as lies within these distances.
span line_around(std::string_view text, std::size_t place, std::size_t back, std::size_t ahead) {
  const auto from = boundary_at_or_before(text, place - std::min(place, back));
  const auto to = boundary_at_or_before(text, std::min(place + ahead, text.size()));
  const auto near = text.substr(from, to - from);
  return {from + line_start(near, place - from), from + next_line_start(near, place - from)};
}

}  // namespace

near_miss_finder::near_miss_finder(const line_pattern& pattern)
    : ignores_case_(pattern.ignores_case()), wanted_(pattern.plain_text()) {
  const auto lower = in_lower_case(wanted_);
  if (ignores_case_) wanted_ = lower;
  if (wanted_.size() < min_wanted_bytes) give_up();
  const auto word = longest_word(lower);
  if (word.size() >= min_wanted_bytes && word != lower) word_.emplace(std::string{word});
}

template <class Next>
std::optional<near_miss> near_miss_finder::find_at_each(std::string_view text, std::uint64_t line,
                                                        std::size_t& bytes_left, Next next_place) {
  const auto reach = max_character_bytes * wanted_.size();
  for (std::size_t from = 0; bytes_left > 0 && from < text.size();) {
    const auto place = next_place(from);
    if (place == npos) break;
    const auto [begin, end] = line_around(text, place, reach, 2 * reach);
    bytes_left -= std::min(bytes_left, end - begin + wanted_.size());
    if (auto difference = difference_in(without_line_end(text.substr(begin, end - begin)))) {
      give_up();
      return near_miss{line + count_line_ends(text.substr(0, begin)), std::move(*difference)};
    }
    from = std::min(end, place + reach);
  }
  return std::nullopt;
}

std::optional<near_miss> near_miss_finder::find(std::string_view text, std::uint64_t line) {
  auto found = find_at_each(text, line, bytes_near_word_, [&](std::size_t from) {
    return word_ ? word_->find_in(text, from) : npos;
  });
  if (found) return found;
  return find_at_each(text, line, bytes_beyond_ascii_, [&](std::size_t from) {
    const auto distance = first_non_ascii(text.substr(from));
    return distance == npos ? npos : from + distance;
  });
}

std::optional<unseen_difference> near_miss_finder::difference_in(std::string_view text) const {
  const auto compared = ignores_case_ ? in_lower_case(text) : std::string{text};
  const auto lookalike = find_lookalike(compared, wanted_);
  if (lookalike.empty()) return std::nullopt;
  auto difference = difference_between(wanted_, lookalike);
  // That a space is there at all can be seen.
  if (difference && difference->is_white_space &&
      (difference->given == "nothing" || difference->found == "nothing")) {
    return std::nullopt;
  }
  return difference;
}

}  // namespace bulkhead::files

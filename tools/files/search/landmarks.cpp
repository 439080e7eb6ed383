#include "tools/files/search/landmarks.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <iterator>
#include <unordered_map>

#include "base/lines.hpp"

namespace bulkhead::files {
namespace {

/// A blank line or a brace names nothing, even where there is only one.
bool has_word(std::string_view line) {
  return std::ranges::any_of(
      line, [](unsigned char byte) { return std::isalnum(byte) != 0 || byte >= 0x80; });
}

}  // namespace

landmarks::landmarks(std::string_view old_text, std::string_view new_text)
    : texts_{{old_text}, {new_text}} {
  using counts = std::array<std::size_t, 2>;
  std::unordered_map<std::string_view, counts> seen;
  for (const auto which : {before, after}) {
    for (auto rest = texts_[which].text; !rest.empty();) ++seen[take_line(rest)][which];
  }
  for (auto& [text, marks] : texts_) {
    marks.push_back({0, ""});
    for (auto rest = text; !rest.empty();) {
      const auto begin = text.size() - rest.size();
      const auto line = take_line(rest);
      if (seen[line] == counts{1, 1} && has_word(line)) marks.push_back({begin, line});
    }
    marks.push_back({text.size(), ""});
  }
}

landmarks::stretch landmarks::around(side which, std::size_t at) const {
  const auto next = texts_[which].next(at);
  return {std::prev(next)->line, next->line};
}

bool landmarks::is_unchanged(std::size_t old_at, std::size_t new_at) const {
  const auto was = texts_[before].stretch_at(old_at);
  const auto now = texts_[after].stretch_at(new_at);
  return around(before, old_at).second.empty() ? now.starts_with(was) : now == was;
}

auto landmarks::marked_text::next(std::size_t at) const -> std::vector<landmark>::const_iterator {
  return std::ranges::upper_bound(marks, at, {}, &landmark::begin);
}

std::string_view landmarks::marked_text::stretch_at(std::size_t at) const {
  const auto end = next(at);
  const auto begin = std::prev(end)->begin;
  return text.substr(begin, end->begin - begin);
}

}  // namespace bulkhead::files

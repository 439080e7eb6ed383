#include "tools/files/nearest_match.hpp"

#include <fmt/core.h>

#include <cctype>
#include <cstring>
#include <vector>

#include "messages/output_view.hpp"
#include "messages/utf8.hpp"
#include "tools/files/lines.hpp"

namespace bulkhead::files {
namespace {

constexpr std::size_t shown_bytes = 2000;
constexpr double least_likeness = 0.4;

bool is_space(char byte) {
  return std::isspace(static_cast<unsigned char>(byte)) != 0;
}

std::string without_spaces(std::string_view text) {
  std::string bare{text};
  std::erase_if(bare, is_space);
  return bare;
}

/// How alike the wanted text and a window of lines are, by the pairs of bytes that they share.
class likeness {
 public:
  explicit likeness(std::string_view wanted) {
    while (!wanted.empty()) {
      for_each_pair(take_line(wanted), [&](int& lacking) { ++lacking, ++wanted_; });
    }
  }
  void add(std::string_view line) {
    for_each_pair(line, [&](int& lacking) { ++(lacking-- > 0 ? shared_ : extra_); });
  }
  void remove(std::string_view line) {
    for_each_pair(line, [&](int& lacking) { --(++lacking > 0 ? shared_ : extra_); });
  }
  /// From 0 to 1. What the window has besides counts for little: `wanted` may be part of a line.
  double score() const { return shared_ / (wanted_ + extra_ / 16 + 1e-9); }

 private:
  template <class Action>
  void for_each_pair(std::string_view line, Action action) {
    std::size_t previous = 0;
    for (const char byte : line) {
      if (is_space(byte)) continue;
      const auto current = static_cast<unsigned char>(byte);
      action(lacking_[previous * 256 + current]);
      previous = current;
    }
  }

  std::vector<int> lacking_ = std::vector<int>(65536);
  double wanted_ = 0;
  double shared_ = 0;
  double extra_ = 0;
};

/// The first whole lines that hold `wanted` if white space, line breaks included, is left out.
std::string_view same_but_for_spaces(std::string_view text, std::string_view wanted) {
  const auto bare_text = without_spaces(text);
  const auto bare = without_spaces(wanted);
  const auto* found = static_cast<const char*>(
      ::memmem(bare_text.data(), bare_text.size(), bare.data(), bare.size()));
  if (bare.empty() || found == nullptr) return {};
  const auto place_of = [&](std::size_t in_bare) {
    std::size_t at = 0;
    while (is_space(text[at]) || in_bare-- > 0) ++at;
    return at;
  };
  const auto first = static_cast<std::size_t>(found - bare_text.data());
  const auto begin = line_start(text, place_of(first));
  return text.substr(begin, next_line_start(text, place_of(first + bare.size() - 1)) - begin);
}

/// As many lines as `wanted` has, or none if none are close.
std::string_view most_alike(std::string_view text, std::string_view wanted) {
  const auto height = count_line_ends(without_line_end(wanted)) + 1;
  likeness window{wanted};
  std::string_view best;
  double best_score = least_likeness;
  auto leaving = text;
  auto entering = text;
  for (std::uint64_t lines = 1; !entering.empty(); ++lines) {
    window.add(take_line(entering));
    if (lines > height) window.remove(take_line(leaving));
    if (window.score() <= best_score) continue;
    best_score = window.score();
    best = leaving.substr(0, leaving.size() - entering.size());
  }
  return best;
}

}  // namespace

std::string nearest_match(std::string_view text, std::string_view wanted) {
  text = without_bom(text);
  auto best = same_but_for_spaces(text, wanted);
  const bool differs_in_spaces = !best.empty();
  if (best.empty()) best = most_alike(text, wanted);
  if (best.empty()) return "Nothing in it is close: read it again.";

  const auto line =
      1 + count_line_ends(text.substr(0, static_cast<std::size_t>(best.data() - text.data())));
  return fmt::format("The nearest match is at line {}{}:\n{}", line,
                     differs_in_spaces ? ", and differs only in white space" : "",
                     view_start(abbreviated(without_line_end(best), shown_bytes),
                                {view_style::raw, 2 * shown_bytes})
                         .text);
}

}  // namespace bulkhead::files

#include "tools/files/text/nearest_match.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <vector>

#include "base/lines.hpp"
#include "base/output_view.hpp"
#include "base/utf8.hpp"
#include "tools/files/walk/lookalike.hpp"

namespace bulkhead::files {
namespace {

constexpr std::size_t shown_bytes = 2000;
constexpr double least_likeness = 0.4;

bool is_space(char byte) {
  return std::isspace(static_cast<unsigned char>(byte)) != 0;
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

std::string_view lines_around(std::string_view text, std::string_view part) {
  const auto first = static_cast<std::size_t>(part.data() - text.data());
  // A line break at either end belongs to a line that has nothing else of `part`.
  const auto begin = line_start(text, first + part.find_first_not_of(" \t\r\n"));
  return text.substr(begin,
                     next_line_start(text, first + part.find_last_not_of(" \t\r\n")) - begin);
}

/// An edit takes LF and CR LF for the same, so they are named only if nothing else differs.
std::optional<unseen_difference> difference_for_edit(std::string_view text,
                                                     std::string_view wanted) {
  const auto plain = boost::replace_all_copy(std::string{wanted}, "\r\n", "\n");
  const auto plain_text = boost::replace_all_copy(std::string{text}, "\r\n", "\n");
  const auto difference = difference_between(plain, find_lookalike(plain_text, plain));
  return difference ? difference : difference_between(wanted, find_lookalike(text, wanted));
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
  const auto lookalike = find_lookalike(text, wanted);
  const auto difference = lookalike.empty() ? std::nullopt : difference_for_edit(text, wanted);
  const auto best = lookalike.empty() ? most_alike(text, wanted) : lines_around(text, lookalike);
  if (best.empty()) return "Nothing in it is close: read it again.";

  const auto line =
      1 + count_line_ends(text.substr(0, static_cast<std::size_t>(best.data() - text.data())));
  return fmt::format(
      "{}The nearest match is at line {}{}:\n{}",
      difference ? difference->told("`old`", "the file") + ' ' : "", line,
      difference && difference->is_white_space ? ", and differs only in white space" : "",
      view_start(abbreviated(without_line_end(best), shown_bytes),
                 {view_style::raw, 2 * shown_bytes})
          .text);
}

}  // namespace bulkhead::files

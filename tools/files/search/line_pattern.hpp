#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/files/search/needle.hpp"

namespace re2 {
class RE2;
}

namespace bulkhead::files {

inline constexpr std::size_t max_pattern_bytes = 4096;

struct pattern_options {
  bool literal = false;
  bool ignore_case = false;
};

struct span {
  std::size_t begin;
  std::size_t end;
};

/// An RE2 expression that matches within one line, and whose `\w`, `\b` and the like know all of
/// Unicode. Any thread may use it.
class line_pattern {
 public:
  /// Throws a `failure` that names `argument` if the pattern is not valid.
  line_pattern(const std::string& pattern, pattern_options options, std::string_view argument);
  line_pattern(const line_pattern&) = delete;
  line_pattern& operator=(const line_pattern&) = delete;
  ~line_pattern();

  /// The first match inside `part` of a line. What lies around it decides `^`, `$` and `\b`.
  std::optional<span> find(std::string_view line, span part) const;

  /// RE2 cannot be stopped, and at worst its time is the length of the text times that of the
  /// pattern. Callers give it no more than this at once, which has room for the longest match.
  std::size_t bytes_at_once() const { return bytes_at_once_; }
  /// The same in characters, which is less for the longest patterns. This much takes it about a
  /// third of a second at worst, so that even a busy machine ends a call in time.
  std::size_t characters_at_once() const { return characters_at_once_; }
  /// In characters, with each `*` and `+` taken once. They fit well within `bytes_at_once`.
  std::size_t longest_match() const { return longest_match_; }
  bool has_endless_repeat() const { return has_endless_repeat_; }
  bool is_ascii() const { return is_ascii_; }
  bool ignores_case() const { return ignores_case_; }
  /// Whether it has `^` or `$`, and does not allow for lines that end in CR alone.
  bool needs_line_feeds() const { return needs_line_feeds_; }
  /// The longest part of it that stands for itself.
  const std::string& plain_text() const { return plain_text_; }

  /// Goes through the lines of a text that match.
  class scan {
   public:
    scan(const line_pattern& pattern, std::string_view lines);
    /// The first, with its line end, at or after `from`, which is the start of a line.
    std::optional<span> next(std::size_t from);

   private:
    std::size_t next_candidate(std::size_t from);

    const line_pattern& pattern_;
    std::string_view lines_;
    std::vector<std::size_t> needle_places_;
    bool line_by_line_;
    const re2::RE2* sieve_ = nullptr;  // Finds the lines worth a look, if there are no needles.
  };

 private:
  bool needs_tags(std::string_view text) const;
  bool matches(std::string_view line) const;
  std::optional<span> find_by_tags(std::string_view line, span part) const;

  std::unique_ptr<re2::RE2> expression_;
  /// For text beyond ASCII, if `expression_` would be wrong there. See unicode_classes.hpp.
  std::unique_ptr<re2::RE2> loose_;
  std::unique_ptr<re2::RE2> tagged_;
  std::vector<needle> needles_;  // A match holds one of them. Empty if nothing is known.
  std::string plain_text_;
  std::size_t bytes_at_once_;
  std::size_t characters_at_once_;
  std::size_t longest_match_;
  bool has_endless_repeat_;
  bool is_ascii_;
  bool ignores_case_;
  bool needs_line_feeds_;
  bool has_line_end_anchor_;
  bool has_text_anchor_;
};

}  // namespace bulkhead::files

#pragma once

/// Matches that may run over several lines. A file is searched whole, so large ones are left out.

#include <functional>

#include "tools/files/search/line_search.hpp"

namespace bulkhead::files {

/// Any thread may use it.
class span_pattern {
 public:
  /// Throws a `failure` if the pattern is not valid.
  span_pattern(const std::string& pattern, pattern_options options);
  span_pattern(const span_pattern&) = delete;
  span_pattern& operator=(const span_pattern&) = delete;
  ~span_pattern();

  /// Gives the first match from the start of a line on. Each line must be past the last match.
  using finder = std::function<std::optional<span>(std::size_t from)>;

  finder finder_in(std::string_view text) const;
  /// RE2 cannot be stopped, and at worst its time is this times the size of the pattern. Classes
  /// over text that is not ASCII cost some thirty times that.
  std::size_t max_text_bytes() const;

 private:
  std::unique_ptr<re2::RE2> expression_;
  // If it has classes, as unicode_classes.hpp explains.
  std::unique_ptr<re2::RE2> loose_;
  std::unique_ptr<re2::RE2> tagged_;
};

/// As `line_search`. A match's text is all its lines, and LF matches CR LF too.
class span_search {
 public:
  span_search(const span_pattern& pattern, const line_search::options& chosen,
              const allowance& limits);

  text_matches run(const line_search::reader& read, text_position from);

 private:
  const span_pattern& pattern_;
  const line_search::options options_;
  const allowance& limits_;
  searched_text text_;
};

}  // namespace bulkhead::files

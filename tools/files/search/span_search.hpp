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

  /// Gives the first match from a place on. Each place must be past the last.
  using finder = std::function<std::optional<span>(std::size_t from)>;

  /// Empty if the text is too large.
  finder finder_in(std::string_view text) const;
  std::size_t max_text_bytes() const;

 private:
  std::unique_ptr<re2::RE2> expression_;
  std::unique_ptr<re2::RE2> tagged_;  // If it has classes, as unicode_classes.hpp explains.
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

#pragma once

#include <deque>

#include "tools/files/search/line_pattern.hpp"
#include "tools/files/search/near_miss.hpp"
#include "tools/files/search/searched_text.hpp"
#include "tools/files/walk/budget.hpp"

namespace bulkhead::files {

/// A place from which a search can go on, and find just what it would have found without stopping.
struct text_position {
  enum place : std::uint64_t { line_start, in_long_line, in_reported_line };

  std::uint64_t offset = 0;
  std::uint64_t line = 1;
  place within = line_start;
};

/// `line`, or as much as is shown of it around `position`, with "..." where it is cut.
std::string excerpt(std::string_view line, std::size_t position);

/// Lines are shown as UTF-8, and a long one is cut. None is in two matches.
struct match {
  std::uint64_t line = 0;
  std::uint64_t offset = 0;  // Of the line, or of the part of a long line that was searched.
  std::string text;
  std::vector<std::string> before;
  std::vector<std::string> after;
  text_position next;

  /// With its context.
  std::size_t text_bytes() const;
};

struct text_matches {
  std::vector<match> matches;
  std::optional<text_position> unfinished;  // Set if time ran out.
  std::uint64_t count = 0;                  // In place of `matches`, if only that is wanted.
  bool is_binary = false;
  bool is_too_large = false;  // To be searched across its lines.
  /// Why a match may have been missed.
  bool is_other_encoding = false;           // The pattern is not ASCII, and the text not UTF-8.
  std::optional<std::uint64_t> split_line;  // A match could be longer than its parts overlap.
  bool ends_lines_in_cr = false;            // The pattern has `^` or `$`, which do not match there.
  std::optional<files::near_miss> near_miss;
};

/// Finds the matching lines of one text after another, in constant memory. For one thread.
class line_search {
 public:
  using reader = searched_text::reader;

  struct options {
    std::size_t context = 0;
    bool first_only = false;
    os::secret_mask secrets;
    bool skips_binary = true;
    /// A longer line is searched in overlapping parts. It neither has context nor serves as it.
    /// A costly pattern lowers this.
    std::size_t block_bytes = std::size_t{1} << 20;
    bool only_counts = false;
  };

  line_search(const line_pattern& pattern, const options& chosen, const allowance& limits);

  /// Stops at the first match that cannot fit a page, which is then the last one returned.
  text_matches run(const reader& read, text_position from);

 private:
  struct context_line {
    std::uint64_t offset;
    std::string text;
  };

  void note_doubts(std::string_view start);
  void search_lines(std::string_view lines, bool is_last);
  void search_long_line(const reader& read, std::string_view part, bool is_last);
  /// Reads afresh, since what is to be shown may lie across a seam.
  std::string excerpt_at(const reader& read, std::uint64_t offset) const;
  void pass_over(std::string_view lines);
  void advance(std::string_view lines);
  void add(match found);
  bool has_enough() const;
  /// Ends the search at a place after `from`, if there is one yet from which it can go on.
  bool rest_after(text_position from);

  const line_pattern& pattern_;
  const options options_;
  const allowance& limits_;
  searched_text text_;
  near_miss_finder near_misses_;

  text_matches found_;
  text_position at_;
  std::size_t found_bytes_ = 0;
  std::deque<context_line> before_;
  std::size_t after_wanted_ = 0;
};

}  // namespace bulkhead::files

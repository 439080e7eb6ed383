#pragma once

#include "tools/files/search/line_search.hpp"
#include "tools/files/search/span_search.hpp"
#include "tools/files/walk/walk.hpp"

namespace bulkhead::files {

struct search_request {
  const line_pattern* pattern = nullptr;  // Without one, files are found by name alone.
  line_search::options lines;
  walk_options walk;
  const span_pattern* spans = nullptr;  // In place of `pattern`.

  bool reads_files() const { return pattern != nullptr || spans != nullptr; }
};

struct search_hit {
  std::string path;         // As shown.
  match found;              // Its line is 0 if only the file is wanted.
  std::uint64_t count = 0;  // Of the file's matches, if only that is wanted.
};

struct search_page {
  std::vector<search_hit> hits;
  skip_tally skipped;
  bool glob_took_a_file = false;
  /// The first places, as shown, where a match may have been missed. See `text_matches`.
  std::optional<std::string> other_encoding;
  std::optional<std::string> split_line;
  std::optional<std::string> cr_line_ends;
  std::optional<std::string> too_large;
  std::optional<std::string> near_miss;  // A sentence. It is sought only until something matches.
  std::optional<files::cut> cut;
};

inline constexpr std::size_t search_cursor_numbers = 4;

/// In the form of grep: `path:line:text`, and `path-line-text` for context.
std::string text_of(const search_hit& hit);

/// Searches on several threads, and gives what one thread would, in the order of the walk.
search_page search(const os::rooted_path& start, const search_request& asked,
                   const std::optional<cursor>& from, allowance& left);

}  // namespace bulkhead::files

#pragma once

/// One `fs_search` call's question, which may be about several places.

#include "tools/files/file_view.hpp"
#include "tools/files/search/search.hpp"

namespace bulkhead {

inline constexpr std::size_t max_search_context = 10;

class search_query {
 public:
  struct rooted_glob {
    std::string root;
    std::string below_root;
  };

  static constexpr std::size_t cursor_numbers = files::search_cursor_numbers + 1;

  search_query(const arguments& given, const workspace& place);

  const os::root& first_root() const { return starts_.front().root; }
  bool has_pattern() const { return asked_.reads_files(); }
  bool has_glob() const { return !globs_.empty(); }
  bool only_counts() const { return asked_.lines.only_counts; }
  bool gives_lines() const { return has_pattern() && !asked_.lines.first_only && !only_counts(); }
  bool has_context() const { return asked_.lines.context > 0; }
  const paging& pages() const { return *pages_; }

  files::search_page find(const std::optional<files::cursor>& from, files::allowance& left) const {
    return find(asked_, from, left);
  }

  struct total {
    std::uint64_t matches = 0;  // Or files, for a search that gives no lines.
    std::uint64_t files = 0;
    bool is_whole = true;

    static total of(const files::search_page& page);
  };
  /// Of all pages, as far as can be counted in a moment.
  total count_all(const files::allowance& left) const;

 private:
  files::search_page find(files::search_request asked, std::optional<files::cursor> from,
                          files::allowance& left) const;

  std::optional<files::line_pattern> pattern_;
  std::optional<files::span_pattern> spans_;
  std::vector<std::string> globs_;
  std::vector<std::optional<rooted_glob>> absolute_globs_;  // One for each of those.
  std::vector<os::rooted_path> starts_;
  files::search_request asked_;
  std::optional<paging> pages_;
};

}  // namespace bulkhead

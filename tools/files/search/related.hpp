#pragma once

#include <set>

#include "tools/files/walk/budget.hpp"
#include "tools/files/walk/walk.hpp"

namespace bulkhead::files {

struct related_file {
  std::string path;  // As shown.
  std::string reason;
};

struct related_page {
  std::vector<related_file> items;
  skip_tally skipped;
  std::set<std::string> read_in_part;
  std::optional<files::cut> cut;
};

inline constexpr std::size_t max_related_bytes = std::size_t{1} << 20;  // Of one file.
inline constexpr std::size_t related_cursor_numbers = 1;

std::string text_of(const related_file& item);

/// The files of the same root that bear on `subject`, closest kind of relation first. There is a
/// walk for each kind, so that the ranking holds across pages however small the budgets are.
related_page find_related(const os::rooted_path& subject, const os::rooted_path& top,
                          const walk_options& options, const std::optional<cursor>& from,
                          allowance& left);

}  // namespace bulkhead::files

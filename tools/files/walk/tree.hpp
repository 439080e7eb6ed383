#pragma once

#include "tools/files/walk/budget.hpp"
#include "tools/files/walk/walk.hpp"

namespace bulkhead::files {

struct tree_entry {
  std::string path;  // As shown.
  os::entry_type type;
  std::optional<std::uint64_t> size;   // Of a file.
  std::optional<skip_reason> skipped;  // Of a folder that is named but not entered.
  std::uint64_t more_files = 0;        // Below a folder, and not listed.
};

struct tree_page {
  std::vector<tree_entry> entries;
  skip_tally skipped;  // Ignored files. Skipped folders are among the entries.
  std::optional<files::cut> cut;
  bool is_partly_counted = false;
};

inline constexpr std::size_t tree_cursor_numbers = 2;

tree_entry describe(const os::root& root, const entry& found);
std::string text_of(const tree_entry& listed);

/// Level by level. Each level is a walk of its own, so no queue of folders has to fit a cursor.
tree_page list_tree(const os::rooted_path& start, walk_options options,
                    const std::optional<cursor>& from, allowance& left);

}  // namespace bulkhead::files

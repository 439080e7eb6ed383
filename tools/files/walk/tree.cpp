#include "tools/files/walk/tree.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/utf8.hpp"

namespace bulkhead::files {

tree_entry describe(const os::root& root, const entry& found) {
  tree_entry listed{root.shown(found.path), found.type, {}, found.skipped};
  if (found.type == os::entry_type::file) {
    if (const auto status = root.status(found.path)) listed.size = status->st_size;
  } else if (found.type == os::entry_type::directory && !found.skipped &&
             !root.try_open(found.path, O_RDONLY | O_DIRECTORY)) {
    listed.skipped = skip_reason::unreadable;
  }
  return listed;
}

std::string text_of(const tree_entry& listed) {
  auto line = printable(listed.path);
  if (listed.type == os::entry_type::directory) line += '/';
  if (listed.type == os::entry_type::symlink || listed.type == os::entry_type::other)
    line += fmt::format(" ({})", name_of(listed.type));
  if (listed.size) line += fmt::format(" {}", *listed.size);
  if (listed.more_files > 0) line += fmt::format(" (+{} files)", listed.more_files);
  if (listed.skipped) line += fmt::format(" ({}, not entered)", name_of(*listed.skipped));
  return line + '\n';
}

tree_page list_tree(const os::rooted_path& start, walk_options options,
                    const std::optional<cursor>& from, allowance& left) {
  tree_page page;
  auto resumed = from.value_or(cursor{{1, 0}});
  const auto deepest = options.max_depth;
  bool goes_deeper = resumed.numbers[1] != 0;
  for (auto level = resumed.numbers[0]; level <= deepest; ++level) {
    options.max_depth = level;
    walk entries{start, options, std::exchange(resumed.path, {}), left.stop()};
    while (const auto next = entries.next()) {
      const bool is_folder = next->type == os::entry_type::directory;
      if (next->depth < level && !is_folder && !left.is_out_of_time()) continue;
      auto over = left.visit_entry();
      if (!over && next->depth == level && next->skipped && !is_folder) {
        page.skipped.add(*next);
      } else if (!over && next->depth == level) {
        auto listed = describe(start.root, *next);
        over = left.add_result(text_of(listed).size());
        goes_deeper |= is_folder && !listed.skipped;
        if (!over) page.entries.push_back(std::move(listed));
      }
      if (!over) continue;
      page.cut = {*over, {{level, goes_deeper ? 1U : 0U}, next->path}};
      return page;
    }
    if (!std::exchange(goes_deeper, false)) break;
  }
  return page;
}

}  // namespace bulkhead::files

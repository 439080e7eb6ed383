#pragma once

/// A relative `core.hooksPath` holds for any folder whose `.git` file names that repository, and
/// such a file can be written last or be led elsewhere later. So these places go by their names.

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "sandbox/access.hpp"

namespace bulkhead::os {

bool is_hook_name(std::string_view name);
/// With `update`, which is too common a name to count outside a known folder of hooks.
bool may_be_hook(std::string_view name);

/// Where the repositories that commands can write keep their hooks.
struct hook_survey {
  /// It goes through all the folders that they can write.
  static hook_survey of(const access_map& access);

  std::set<std::string> places;   // From the top of a work tree.
  std::set<std::string> folders;  // Those that there are work trees for now, free of links.
  std::optional<steady_clock::time_point> made_at;
};

/// Whether `folder` has a hook at that place, or a link on the way, which could come to lead to
/// one.
bool holds_hook(const std::string& folder, std::string_view place);

/// Whether `path` would be a hook of some work tree, with that `core.hooksPath`. If it is a link or
/// a folder, `source` is what it will have in it, or empty where that cannot be known.
bool would_bring_hook(const std::string& path, const std::string& written,
                      const std::optional<std::string>& source);

/// Whether a file says which repository this work tree has, and so could be made to name another.
bool is_led_by_file(const std::string& top);
/// The work tree for which a file of this path would say so.
std::optional<std::string> work_tree_led_by(std::string_view path);

}  // namespace bulkhead::os

#pragma once

/// A relative `core.hooksPath` holds for any folder whose `.git` file names that repository, and
/// such a file can be written last or be led elsewhere later. So these places go by their names.

#include <exception>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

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

  /// Whether a file or link in `folder` is a hook, if it has such a name.
  bool has_folder(const std::string& folder) const;
  /// Whether a link or folder at `path` would bring hooks to a loose place or a fixed folder.
  /// `source` is as for `would_bring_hook`.
  bool would_get_hook(const std::string& path, const std::string& source) const;
  /// These two concern only the loose places, which few workspaces have.
  bool is_outdated_by_link(const std::string& path) const;
  bool is_outdated_by_move(const std::string& from) const;

  std::set<std::string> places;  // From the top of a work tree.
  /// Those of them that git may look for where no `.git` lies above, and so count everywhere.
  std::set<std::string> loose_places;
  std::set<std::string> folders;      // Where the places are, in the work trees that there are now.
  std::set<std::string> loose_links;  // The links that have the name of a loose place.
  /// The folders that a setting names in full, and those that loose links lead to.
  std::set<std::string> fixed_folders;
  std::exception_ptr gap;  // The `refused_change` for something closed that may hide a repository.
  std::optional<steady_clock::time_point> made_at;
};

/// Whether `folder` has a hook at that place, or a link on the way, which could come to lead to
/// one.
bool holds_hook(const std::string& folder, std::string_view place);

/// False if it has no link and no file with a hook's name, at any depth, and no more than
/// `max_entries` in all.
bool may_carry_hook(const std::string& folder, std::size_t max_entries);

/// Whether `path` would be a hook of some work tree, with that `core.hooksPath`. If it is a link or
/// a folder, `source` is what it will have in it, or empty where that cannot be known.
bool would_bring_hook(const std::string& path, const std::string& written,
                      const std::optional<std::string>& source);

/// Git takes the rest of that folder's repository from where such a file says.
bool has_commondir(const std::string& folder);
/// Whether a file says which repository this work tree has, and so could be made to name another.
bool is_led_by_file(const std::string& top);
/// The work trees for which a file of this path would say so. Git also works in a git folder
/// itself.
std::vector<std::string> work_trees_led_by(std::string_view path);

}  // namespace bulkhead::os

#pragma once

/// A relative `core.hooksPath` holds for any folder whose `.git` file names that repository, and
/// such a file can be written last or be led elsewhere later. So these places go by their names.

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "sandbox/access.hpp"
#include "sandbox/git_settings.hpp"

namespace bulkhead::os {

/// Of those that git runs in a work tree.
bool is_hook_name(std::string_view name);

/// Where that setting keeps the hooks within each work tree. Empty for any other setting.
std::optional<std::string> hook_place_in(const git_setting& setting);

/// Those of all the repositories that commands can write. It goes through all their folders.
std::set<std::string> find_hook_places(const access_map& access);

/// Whether `folder` has a hook at that place, or a link on the way, which could come to lead to
/// one.
bool holds_hook(const std::string& folder, std::string_view place);

/// Whether `path` would be a hook at that place in some work tree. If it is a link or a folder,
/// `source` is what it will have in it, or empty where that cannot be known.
bool would_bring_hook(const std::string& path, const std::string& place,
                      const std::optional<std::string>& source);

/// Whether a file says which repository this work tree has, and so could be made to name another.
bool is_led_by_file(const std::string& top);
/// The work tree for which a file of this path would say so.
std::optional<std::string> work_tree_led_by(std::string_view path);

}  // namespace bulkhead::os

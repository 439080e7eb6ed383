#pragma once

/// Where git keeps a work tree's files. Git is never run, and what commands can write is not
/// trusted.

#include <optional>
#include <string>
#include <vector>

#include "sandbox/git_settings.hpp"

namespace bulkhead::os {

struct repository {
  /// Of the work tree that has `top/.git`. Empty if there is none.
  static std::optional<repository> at(const std::string& top);
  /// `top/.git`, or the folder that it names, whether or not there is one.
  static std::string folder_named_at(const std::string& top);
  static std::string common_folder_of(const std::string& own_folder);

  /// Anyone can have a `.git` file name any folder. This is whether that folder names the work tree
  /// in return.
  bool is_confirmed() const;

  /// The hooks and settings that git would run or read for it, but for those in the usual places.
  std::vector<std::string> borrowed_files(const std::string& home,
                                          const std::vector<std::string>& users_hook_places) const;

  std::string top;
  std::string own_folder;     // Its HEAD and index.
  std::string common_folder;  // Its objects, settings and hooks.
};

inline constexpr std::size_t max_git_files = 100;

/// Those of these files and of all that they include, whose paths are made absolute. It throws
/// `refused_change` if those are too many or too large, since any of them could name hooks.
std::vector<git_setting> settings_with_includes(std::vector<std::string> files,
                                                const std::string& home);

/// The same, but it also throws for a file that a command could have closed.
std::vector<git_setting> guarded_settings_in(const std::vector<std::string>& files,
                                             const std::string& home);

/// Whether it keeps the hooks at a path that starts from each work tree.
bool is_hook_place(const git_setting& setting);

/// A path as git's settings have it: absolute, from `~/` or from `folder`.
std::string path_in_git_setting(const std::string& written, std::string_view folder,
                                const std::string& home);

/// The first line of one of the small files in which git keeps a path.
std::string git_pointer_in(const std::string& file);

}  // namespace bulkhead::os

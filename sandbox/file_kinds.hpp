#pragma once

/// How the guard tells what a path is. A command must not be able to disguise one.

#include <sys/types.h>

#include <algorithm>
#include <string>
#include <string_view>

namespace bulkhead::os {

/// In any case, which some file systems ignore.
bool is_named(std::string_view name, std::string_view wanted);

template <class Names>
bool is_among(std::string_view name, const Names& names) {
  return std::ranges::any_of(names, [&](const char* each) { return is_named(name, each); });
}

/// 0 if there is none. A folder that a command has closed to us must not pass for an empty one.
mode_t mode_of(const std::string& path);

/// Throws `refused_change` if a mode that commands can set denies us this access, as to `access`.
void require_not_closed(const std::string& path, int wanted);

/// Git takes its settings and hooks from any such folder, if a `.git` file names it.
bool is_git_folder(std::string_view folder);
bool is_git_settings_file(std::string_view path);

}  // namespace bulkhead::os

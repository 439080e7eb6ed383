#pragma once

/// Paths as text.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::os {

/// Whether `path` is `folder` or lies below it. Both are absolute, or both relative to one folder.
bool is_within(std::string_view path, std::string_view folder);
bool is_within_any(std::string_view path, const std::vector<std::string>& folders);

/// These take the empty path for the top.
std::string joined(std::string_view folder, std::string_view name);
std::string_view folder_of(std::string_view path);
std::string_view name_in_folder(std::string_view path);

/// What is left of `path` after `folder`, which it is within.
std::string below(std::string_view path, std::string_view folder);

/// Empty if it is no link.
std::optional<std::string> link_target(const std::string& path);

/// Free of links. Empty if it cannot be reached.
std::optional<std::string> real_path(const std::string& path);

/// `path`, from `folder` if it is relative, without dots or a last slash. Links are not resolved.
std::string normal_path(std::string_view folder, std::string_view path);

/// What a folder holds. Nothing if it cannot be read.
std::vector<std::string> names_in(const std::string& folder);

/// The first name of a relative path, which is taken off it.
std::string_view take_name(std::string_view& path);

}  // namespace bulkhead::os

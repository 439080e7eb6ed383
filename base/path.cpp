#include "base/path.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

namespace bulkhead::os {

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (folder.empty() || folder == "/" ||
                                      path.size() == folder.size() || path[folder.size()] == '/');
}

bool is_within_any(std::string_view path, const std::vector<std::string>& folders) {
  return std::any_of(folders.begin(), folders.end(),
                     [&](const std::string& folder) { return is_within(path, folder); });
}

std::string joined(std::string_view folder, std::string_view name) {
  std::string path{folder};
  if (!folder.empty() && !folder.ends_with('/') && !name.empty()) path += '/';
  return path.append(name);
}

std::string_view folder_of(std::string_view path) {
  const auto slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string_view name_in_folder(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string below(std::string_view path, std::string_view folder) {
  path.remove_prefix(folder.size());
  return std::string{path.substr(path.starts_with('/') ? 1 : 0)};
}

std::optional<std::string> link_target(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const auto size = ::readlink(path.c_str(), target.data(), target.size());
  if (size <= 0) return std::nullopt;
  return std::string{target.data(), static_cast<std::size_t>(size)};
}

}  // namespace bulkhead::os

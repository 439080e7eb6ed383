#include "base/path.hpp"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <memory>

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

std::optional<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> real;
  if (::realpath(path.c_str(), real.data()) == nullptr) return std::nullopt;
  return real.data();
}

std::string normal_path(std::string_view folder, std::string_view path) {
  const auto whole = path.starts_with('/') ? std::string{path} : joined(folder, path);
  std::string normal;
  for (std::string_view rest = whole; !rest.empty();) {
    const auto name = take_name(rest);
    if (name == "..") {
      normal.resize(folder_of(normal).size());
    } else if (!name.empty() && name != ".") {
      normal.append("/").append(name);
    }
  }
  return normal.empty() ? "/" : normal;
}

std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing{::opendir(folder.c_str()), ::closedir};
  while (const auto* entry = listing ? ::readdir(listing.get()) : nullptr) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..")
      names.emplace_back(name);
  }
  return names;
}

std::string_view take_name(std::string_view& path) {
  const auto name = path.substr(0, path.find('/'));
  path.remove_prefix(std::min(path.find_first_not_of('/', name.size()), path.size()));
  return name;
}

}  // namespace bulkhead::os

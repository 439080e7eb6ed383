#pragma once

#include <algorithm>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::os {

/// The folders of a list such as PATH's, less the relative ones, which could be anywhere.
inline std::vector<std::string> folders_in(std::string_view list) {
  std::vector<std::string> folders;
  while (!list.empty()) {
    const auto entry = list.substr(0, list.find(':'));
    if (entry.starts_with('/')) folders.emplace_back(entry);
    list.remove_prefix(std::min(entry.size() + 1, list.size()));
  }
  return folders;
}

/// Those of our own PATH.
inline std::vector<std::string> search_path(const char* if_unset = "") {
  const char* list = std::getenv("PATH");
  return folders_in(list != nullptr ? list : if_unset);
}

}  // namespace bulkhead::os

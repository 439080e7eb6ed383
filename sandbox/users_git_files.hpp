#pragma once

#include <map>
#include <string>
#include <vector>

namespace bulkhead::os {

/// Where git looks for the settings that hold in every repository.
struct users_git_files {
  using variables = std::map<std::string, std::string>;

  /// Those of our own variables that move these files.
  static variables moved_by();
  /// Also those that git reads without these variables, which the user's terminal may lack.
  static std::vector<std::string> possible_settings(const std::string& home);
  static std::vector<std::string> possible_passwords(const std::string& home);

  explicit users_git_files(const std::string& home, const variables& given = moved_by());

  /// In the order in which git reads them.
  std::vector<std::string> all_settings() const;
  bool operator==(const users_git_files&) const = default;

  std::string folder;  // Has `ignore` and `attributes`.
  std::string system_settings;
  std::vector<std::string> own_settings;
};

}  // namespace bulkhead::os

#pragma once

/// The files from which clients and editors start programs when they open a folder.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/access.hpp"

namespace bulkhead::os {

bool is_project_setting(std::string_view name);

/// Packages ship such files by accident, and nobody opens their folders as a project.
bool is_package_folder(std::string_view name);
bool is_among_packages(std::string_view path);

/// What a folder holds that is allowed only among packages.
struct package_contents {
  explicit package_contents(const std::string& folder);

  std::optional<std::string> project_setting;  // The first one.
  bool may_concern_git = false;
};

/// Where the links among projects' settings lead, whether or not anything is there yet.
class linked_settings {
 public:
  explicit linked_settings(const access_map& access) : access_(access) {}

  /// Nothing if that folder is no project. Throws `refused_change` if a mode hides them.
  const std::vector<std::string>& of(const std::string& folder);
  /// For the projects at and below that folder.
  void forget(std::string_view folder);

 private:
  bool may_be_project(const std::string& folder) const;
  std::vector<std::string> find(const std::string& project) const;

  const access_map& access_;
  std::map<std::string, std::vector<std::string>, std::less<>> known_;
};

}  // namespace bulkhead::os

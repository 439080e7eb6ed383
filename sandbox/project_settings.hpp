#pragma once

/// The files from which clients and editors start programs when they open a folder.

#include <string>
#include <string_view>
#include <vector>

#include "sandbox/access.hpp"

namespace bulkhead::os {

bool is_project_setting(std::string_view name);

/// Packages ship such files by accident, and nobody opens their folders as a project.
bool is_package_folder(std::string_view name);
bool is_among_packages(std::string_view path);

/// Where the links among a folder's settings lead, whether or not anything is there yet.
std::vector<std::string> linked_settings_of(const std::string& project, const access_map& access);

}  // namespace bulkhead::os

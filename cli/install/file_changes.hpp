#pragma once

/// What it takes to get from the files that are there to those that the settings call for.

#include <optional>
#include <string>
#include <vector>

#include "config/deployment.hpp"

namespace bulkhead::cli {

struct file_change {
  std::filesystem::path path;  // With the prefix.
  service_scope scope;
  std::optional<std::string> found;   // Empty if there is no file.
  std::optional<std::string> wanted;  // Empty if an earlier run wrote it, and it is to go.
  bool has_wrong_mode = false;

  bool is_needed() const { return found != wanted || has_wrong_mode; }
  bool is_unit() const { return path.extension() == ".service"; }
};

/// Only reads. Throws `std::runtime_error` if a file belongs to another settings file.
std::vector<file_change> plan_changes(const settings& chosen, const deployment& wanted,
                                      const std::filesystem::path& prefix);

/// Unified, from what is there to what is wanted.
std::string diff_of(const file_change& change);

/// As root, and if nothing has that name. Returns whether it did.
bool make_folder_for(const std::string& user, const std::filesystem::path& path);

/// What it replaces or deletes stays as PATH.bak.
void apply(const file_change& change);

}  // namespace bulkhead::cli

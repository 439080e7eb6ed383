#pragma once

/// What every way of allowing a workspace more has in common.

#include "base/utf8.hpp"
#include "config/settings.hpp"
#include "governance/grants.hpp"

namespace bulkhead::cli {

/// As a grant holds it. This and the next throw `usage_error`.
std::string real_form(const std::string& written);
void require_grantable(const grant& wanted, const std::string& workspace, const settings& chosen);

struct host_entry {
  std::string root;
  std::string pattern;
  const char* access;
  bool is_setting = false;

  std::string scope() const {
    return is_setting     ? "everywhere, by the settings"
           : root.empty() ? "everywhere"
                          : printable(root);
  }
};

/// All that holds for the workspace that has this first root.
std::vector<host_entry> host_entries(const std::string& workspace, const state_folder& state,
                                     const settings& chosen);

}  // namespace bulkhead::cli

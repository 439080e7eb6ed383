#pragma once

#include <array>
#include <set>
#include <string>

namespace bulkhead::os {

/// Of the user's shells, in the home folder.
inline constexpr std::array start_up_files{".bash_login", ".bash_profile", ".bashrc", ".profile",
                                           ".zprofile",   ".zshenv",       ".zshrc"};

/// Those, and what they read with `.` or `source`, as far as they name it in plain words.
std::set<std::string> files_run_at_start(const std::string& home);

}  // namespace bulkhead::os

#pragma once

#include <array>
#include <set>
#include <string>

namespace bulkhead::os {

/// Of the user's shells, in the home folder.
inline constexpr std::array start_up_files{".bash_login", ".bash_profile", ".bashrc", ".profile",
                                           ".zprofile",   ".zshenv",       ".zshrc"};

/// What those read with `.` or `source`, at any depth, as far as they name it in plain words.
std::set<std::string> files_sourced_at_start(const std::string& home);

}  // namespace bulkhead::os

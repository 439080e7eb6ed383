#pragma once

/// The file system that a sandboxed command sees, as options for bubblewrap.

#include <map>
#include <string>
#include <vector>

#include "messages/confinement.hpp"

namespace bulkhead::os {

inline constexpr const char* sandbox_terminal = "/dev/console";

inline std::string tmp_of(const confinement& cell) {
  return cell.folder + "/tmp";
}

inline std::string home_of(const confinement& cell) {
  return cell.folder + "/home";
}

/// Whether every sandbox would show this path, as part of a system folder.
bool is_below_system_folder(std::string_view path);

struct mounted_root {
  std::string path;
  bool is_writable;
};

/// Outer ones first. One inside a root is not among them: a command could swap it for a link.
std::vector<mounted_root> mounted_roots(const confinement& cell);

/// Its device and inode, which are the same inside and outside. Throws if the path has a link.
std::string identity_of(const mounted_root& root);

/// Whether init makes it, since it is in a folder that commands can write in.
bool is_made_inside(const path_alias& alias);

/// Programs and libraries only.
std::vector<std::string> system_mount_options();

/// All of it. `terminal`, unless it is empty, appears as `sandbox_terminal`.
std::vector<std::string> mount_options(const confinement& cell, const std::string& terminal);

/// By path. They stand in for files that would list the machine's users and hosts.
std::map<std::string, std::string> made_up_files(const confinement& cell);

}  // namespace bulkhead::os

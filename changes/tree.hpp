#pragma once

/// The user's files. Paths are absolute, and no link is ever followed. Errors throw
/// `std::system_error`.

#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "changes/file_state.hpp"
#include "messages/change_keeping.hpp"

namespace bulkhead::changes {

/// Gives the owner these rights for as long as it lives. A command can close its own files to us.
class opened_up {
 public:
  opened_up(int entry, mode_t rights);
  opened_up(const opened_up&) = delete;
  opened_up& operator=(const opened_up&) = delete;
  ~opened_up();

 private:
  int entry_;
  mode_t closed_mode_ = 0;  // 0 if it was open.
};

struct found_entry {
  os::descriptor handle;  // It only names the entry. Empty if there is none.
  file_state state;       // Of a file, without a look at its contents.

  os::descriptor open(int flags) const;
};

class tree {
 public:
  /// A sandbox sees each root as a mount of its own, from which no hard link leads to the store. So
  /// this is made outside the walls.
  tree(const change_keeping& keeping, std::vector<std::string> repositories);

  /// The git folders of roots that are subfolders or linked work trees. They count as roots.
  const std::vector<std::string> repositories;

  bool covers(std::string_view path) const;
  /// Requires that the path is covered, as does `find`.
  const std::string& root_of(std::string_view path) const { return root_around(path).path; }
  found_entry find(std::string_view path) const;

  /// Writes out every file system that has a root.
  void sync() const;

 private:
  struct root {
    std::string path;
    os::descriptor handle;
  };

  const root& root_around(std::string_view path) const;
  os::descriptor open(std::string_view path) const;

  std::vector<root> roots_;
  std::vector<std::string> left_out_;
};

/// As `os::folder_of`, but "/" for what lies there.
std::string_view parent_of(std::string_view path);
/// What `path`, which is within `from`, is called once that is at `to`.
std::string moved_with(std::string_view path, std::string_view from, std::string_view to);

}  // namespace bulkhead::changes

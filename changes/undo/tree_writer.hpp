#pragma once

#include <set>

#include "changes/store/store.hpp"

namespace bulkhead::changes {

/// Changes the user's files, for an undo or its rollback. Errors throw `std::system_error`.
class tree_writer {
 public:
  /// It need not sync each of many steps, but then syncs whole file systems.
  tree_writer(const store& kept, std::size_t steps);

  /// Unless `from` is still there, it throws `undo_refused`. The contents of `to` are among the
  /// store's copies.
  void put(const std::string& path, const file_state& from, const file_state& to);
  void mark(const std::string& path, mode_t mode);
  /// A hard link, in place of any file there.
  void link(const std::string& from, const std::string& path);
  /// It never replaces anything.
  void move(const std::string& from, const std::string& to);
  /// Gives the small files there the present time.
  void touch(const std::string& path) const;

  /// Makes all so far survive a power cut.
  void sync();

 private:
  found_entry still_there(const std::string& path, const file_state& expected) const;
  void fill(int file, const os::descriptor& contents, const std::string& path,
            const file_state& to) const;
  found_entry folder_for(const std::string& path);

  const store& store_;
  const bool syncs_each_;
  std::set<std::string> unsynced_folders_;
};

}  // namespace bulkhead::changes

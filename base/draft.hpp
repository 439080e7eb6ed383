#pragma once

/// New files that appear whole or not at all. The caller holds the folder's `flock`.

#include <sys/stat.h>

#include <string>

#include "base/descriptor.hpp"

namespace bulkhead::os {

/// The one name that unfinished work has in a folder. It is the same for all who share the
/// folder's lock, so each change clears away what a killed one left.
const std::string& draft_name();
void remove_draft(int folder);

/// Gives `to` the owner, extended attributes and mode of a file, as far as we may set them.
/// `from` may be -1, for a file that we cannot read.
void copy_metadata(int from, const struct stat& status, int to, std::string_view shown);

/// Gives a file these contents at once and durably, and takes the folder's lock itself. One that is
/// there keeps its mode and any link to it. A new one is private, as are the folders made for it.
void write_whole(const std::string& path, std::string_view bytes);

/// A file that has no name until it is whole, where the file system allows that.
class draft {
 public:
  draft(int folder, mode_t mode, std::string shown);
  draft(const draft&) = delete;
  draft& operator=(const draft&) = delete;
  ~draft();

  int get() const { return file_.get(); }

  /// Throws if the name is taken.
  void publish(const std::string& name);
  /// Only a rename replaces a file, so the draft needs a name for a moment. It gets that in
  /// `own_folder` if that is on the same mount, where a kill leaves nothing in the user's way.
  void publish_over(const std::string& name, const std::string& own_folder);

 private:
  bool link_as(int folder, const std::string& name) const;

  int folder_;
  std::string shown_;
  descriptor file_;
  bool is_named_ = false;  // It is `draft_name()` in the folder.
};

}  // namespace bulkhead::os

#pragma once

/// Durable changes to a file inside a root. Errors throw as in roots.hpp.

#include "tools/files/disk/folders.hpp"

namespace bulkhead::os {

/// Changes whenever the file does.
std::string version_of(const struct stat& status);

/// One change to one file. It holds a lock on the file's folder, so that updates from any thread
/// or server take turns, and none comes between what this one reads and what it writes.
class file_update {
 public:
  using parents = os::parents;

  /// `own_folder` is as in `draft::publish_over`, and may be empty.
  file_update(const rooted_path& file, parents missing, patience caller,
              std::string own_folder = {});

  /// Empty if there is no such file yet.
  const std::optional<struct stat>& before() const { return before_; }

  /// Readers see the old file or the new one. Its mode, owner and attributes are kept. A file that
  /// has other names, or that a program is writing to, is changed in place so that it stays theirs.
  struct stat replace(std::string_view bytes) const;
  /// The same for `bytes` that were made from `old`, which is all that the file held. What another
  /// program writes meanwhile is not lost: either both changes are kept, or this is a `conflict`.
  struct stat revise(std::string_view old, std::string_view bytes) const;
  /// In place, for a log that is large or open elsewhere. A failure takes back what was added.
  struct stat append(std::string_view bytes) const;

 private:
  struct stat create(std::string_view bytes) const;
  struct stat change(std::optional<std::string_view> old, std::string_view bytes) const;
  struct stat overwrite(std::string_view bytes, bool waits_for_others) const;
  std::optional<struct stat> look() const;
  void require_unchanged() const;

  const rooted_path& file_;
  std::string name_;
  patience caller_;
  std::string own_folder_;
  working_folder folder_;
  std::optional<struct stat> before_;
};

}  // namespace bulkhead::os

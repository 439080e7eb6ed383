#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <string>

#include "base/sizes.hpp"

namespace bulkhead::changes {

/// Up to this size contents are known by their digest, and can be merged. Larger ones are known by
/// their time and a sample, so that nobody waits for them to be read.
inline constexpr std::uint64_t max_small_bytes = 4 * mib;

/// What was at one path at one moment. The default is nothing at all.
struct file_state {
  mode_t mode = 0;
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;
  std::int64_t same_as_ns = 0;  // It has the bytes of the version that was modified then.
  std::uint64_t inode = 0;
  std::uint64_t names = 0;
  std::uint8_t has_other_writer =
      0;  // Someone else had it open too, so nobody knows whose work it is.

  // A large file that is only appended to is described from `start` on. `anchor` is a sample of
  // what comes before.
  std::uint64_t start = 0;
  std::string anchor;

  std::string content;  // A digest or sample, which also names a kept copy; or a link's target.
  std::string staged;   // Of git's index: a digest of what `git status` leaves alone.

  std::shared_ptr<const std::string> change_id;  // Not stored: whose copies it refers to.

  static file_state of(const struct stat& status);
  /// Throws `os::record::malformed`.
  static file_state decode(std::string_view text);
  std::string encode() const;

  mode_t type() const { return mode & S_IFMT; }
  bool exists() const { return mode != 0; }
  bool is_file() const { return S_ISREG(mode); }
  bool is_folder() const { return S_ISDIR(mode); }
  bool is_link() const { return S_ISLNK(mode); }

  std::uint64_t length() const { return size - start; }
  bool is_small() const { return length() <= max_small_bytes; }
  bool has_digest() const { return is_file() && is_small() && !content.empty(); }

  /// Whether nobody has written it since. Programs set a time back once they have finished a file.
  bool is_untouched_since(const file_state& then) const {
    return exists() && inode == then.inode && size == then.size && modified_ns <= then.modified_ns;
  }
};

/// Whatever their modes.
bool have_same_content(const file_state& one, const file_state& other);

struct edit {
  file_state before;
  file_state after;

  /// A name that has become a hard link to an equal file has not.
  bool leaves_content() const {
    return have_same_content(before, after) && (after.names <= 1 || before.inode == after.inode);
  }
  bool is_nothing() const { return leaves_content() && before.mode == after.mode; }
  /// Whether undoing it takes a copy of what was there.
  bool needs_copy() const { return before.is_file() && before.length() > 0 && !leaves_content(); }
};

/// No file is ever found to be like this, so to undo a step that ends in it is a conflict.
inline const file_state changed_by_another{.mode = S_IFREG, .modified_ns = -1};

std::int64_t now_ns();
timespec timespec_of(std::int64_t time_ns);

}  // namespace bulkhead::changes

#pragma once

/// What a path is to hold, worked out without a change to the disk.

#include <variant>

#include "changes/fingerprint.hpp"
#include "changes/store/store.hpp"

namespace bulkhead::changes {

/// The first `size` bytes of something.
struct piece {
  enum { users_file, kept_copy, in_memory } place;
  std::string path_or_bytes;
  std::uint64_t size = 0;

  os::descriptor open(const tree& files) const;
};

struct version {
  file_state state;
  std::vector<piece> pieces;  // A file's contents. Only the first can be the user's file.
  bool is_as_found = false;   // But for its mode.
  bool is_merged = false;

  static version on_disk(const std::string& path, const file_state& found);
  byte_source bytes(const tree& files) const;
};

/// Gives the times of the versions that a file with this time was restored from, by later undos.
using earlier_times = std::function<std::vector<std::int64_t>(std::int64_t modified_ns)>;

/// Whether it has the contents that `state` describes.
bool has_contents_of(const version& now, const file_state& state, const tree& files,
                     const earlier_times& earlier = {});

enum class obstacle { conflict, not_kept };

/// `now` without that edit, and with whatever came after it.
std::variant<version, obstacle> without(const edit& made, version now, const store& kept,
                                        const earlier_times& earlier);

/// The bytes of a small file from its `start` on. Empty if no sound copy is kept.
std::optional<std::string> kept_bytes(const store& kept, const file_state& state);

}  // namespace bulkhead::changes

#pragma once

/// Text that looks the same and is not: white space, invisible characters, the two ways to write
/// an accent, and letters or marks of the same shape.

#include <optional>
#include <string>
#include <string_view>

#include "tools/files/disk/folders.hpp"

namespace bulkhead::files {

/// The first part of `text` that looks like `wanted`, or nothing. It takes linear time.
std::string_view find_lookalike(std::string_view text, std::string_view wanted);

/// The first place where two texts that look alike differ, each side in words.
struct unseen_difference {
  std::string given;
  std::string found;
  bool is_white_space = false;  // This and every other difference.

  /// A sentence, given the words for the two texts.
  std::string told(std::string_view given_in, std::string_view found_in) const;
};
std::optional<unseen_difference> difference_between(std::string_view given, std::string_view found);

/// A sentence that names an entry which looks like the first part of `missing` that does not
/// exist, or differs from it in letter case. Empty if none is found while `caller` waits.
std::string lookalike_entry(const os::rooted_path& missing, const os::patience& caller);

}  // namespace bulkhead::files

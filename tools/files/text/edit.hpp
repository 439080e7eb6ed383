#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/files/disk/file_update.hpp"

namespace bulkhead::files {

struct edit {
  std::string old_text;
  std::string new_text;
  bool all = false;
  std::size_t number = 0;  // In its call, unless it is the only one.
};

/// Bytes that no edit touched: where they were, and where they are now.
struct kept_run {
  std::size_t before;
  std::size_t after;
  std::size_t size;
};

struct edited_text {
  std::string bytes;
  std::vector<kept_run> kept;  // In order.
  std::size_t replacements = 0;
};

/// Applies each edit to the result of the one before. LF in an edit stands for the file's own line
/// end, unless changing line ends is what the edit is for. Throws a `failure` that names every edit
/// which matches nothing or is ambiguous, or if one takes the text past `max_bytes`, and once
/// `caller` has stopped.
edited_text apply_edits(std::string_view text, const std::vector<edit>& edits,
                        std::size_t max_bytes, const os::patience& caller);

}  // namespace bulkhead::files

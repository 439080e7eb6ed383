#pragma once

/// What steps come to in the end. A file that was made and removed again is nothing, and one that
/// was replaced by way of a temporary name is one file that changed.

#include <span>
#include <string>
#include <vector>

#include "changes/journal.hpp"

namespace bulkhead::changes {

/// What became of one file, folder or link.
struct effect {
  std::string origin;       // Where it was at first. Empty if it was made.
  std::string path;         // Where it is now. Empty if it was removed.
  std::vector<edit> edits;  // More than one only if someone else changed it in between.
  bool is_moved = false;    // By itself, as opposed to with its folder.
  bool is_output = false;

  const file_state& first() const { return edits.front().before; }
  const file_state& last() const { return edits.back().after; }
  const std::string& name() const { return path.empty() ? origin : path; }
  bool is_edited() const { return edits.size() > 1 || !edits.front().is_nothing(); }
  bool is_folder() const { return first().is_folder() || last().is_folder(); }
};

/// Whether someone else wrote between the two. To refresh git's index does not count.
bool is_interrupted(const edit& one, const edit& next);

/// Every step must have its outcome. Those that remain come first, in order of `path`.
std::vector<effect> effects_of(std::span<const step> steps);

}  // namespace bulkhead::changes

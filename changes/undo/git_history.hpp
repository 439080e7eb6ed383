#pragma once

#include "changes/undo/later_writes.hpp"

namespace bulkhead::changes {

/// What later work in a repository needs of a change.
class git_history {
 public:
  git_history(const tree& files, const later_writes& later) : files_(files), later_(later) {}

  /// Whether this is an object of a repository in which something has happened since. To leave it
  /// harms nothing.
  bool may_be_needed(const std::string& path);
  /// Whether to undo this would take away such a repository, put an index under other commits, or
  /// move a branch that someone has switched to.
  bool would_be_broken_by_undoing(const effect& made);

 private:
  bool has_moved_on(const std::string& folder);
  bool is_checked_out_since(const std::string& path) const;

  const tree& files_;
  const later_writes& later_;
  std::map<std::string, bool> has_moved_on_;
};

}  // namespace bulkhead::changes

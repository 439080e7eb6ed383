#pragma once

#include <map>
#include <set>

#include "changes/undo/version.hpp"

namespace bulkhead::changes {

/// Later work in a repository can rest on what a change made there, with no edit to any file of
/// that change.
class git_history {
 public:
  /// `effects` were over at `ended_ns`.
  git_history(const tree& files, const std::vector<effect>& effects, std::int64_t ended_ns,
              const earlier_times& earlier);

  /// Whether this is an object of a repository in which something has happened since. To leave it
  /// harms nothing.
  bool may_be_needed(const std::string& path);
  /// Whether to undo this would take away such a repository, or put an index under other commits.
  bool would_be_broken_by_undoing(const effect& made);

 private:
  bool has_moved_on(const std::string& folder);
  bool has_news(const std::string& path, int depth) const;

  const tree& files_;
  std::set<std::string_view> own_;
  std::int64_t ended_ns_;
  const earlier_times& earlier_;
  std::map<std::string, bool> has_moved_on_;
};

}  // namespace bulkhead::changes

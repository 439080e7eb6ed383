#pragma once

#include <map>
#include <set>

#include "changes/undo/version.hpp"

namespace bulkhead::changes {

/// A later commit or branch can rest on objects that a change made, with no edit to any file of
/// that change. To remove them would break the repository, and to leave them harms nothing.
class git_objects {
 public:
  /// `effects` were over at `ended_ns`.
  git_objects(const tree& files, const std::vector<effect>& effects, std::int64_t ended_ns,
              const earlier_times& earlier);

  /// Whether this is an object of a repository in which something has happened since.
  bool may_be_needed(const std::string& path);

 private:
  bool has_news(const std::string& path, int depth) const;

  const tree& files_;
  std::set<std::string_view> own_;
  std::int64_t ended_ns_;
  const earlier_times& earlier_;
  std::map<std::string, bool> has_moved_on_;
};

}  // namespace bulkhead::changes

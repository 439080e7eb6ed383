#pragma once

#include <map>

#include "changes/undo/plan.hpp"

namespace bulkhead::changes {

/// Tells where anyone else has written since a change began. Later work can rest on what the change
/// made, with no edit to any file of it.
class later_writes {
 public:
  later_writes(const tree& files, const undo_subject& subject);

  /// A folder is searched to that depth. One that is deeper could hold anything.
  bool has_any(const std::string& path, int depth = 0) const;

  /// SQLite keeps one database in several files. Gives another of that file's which has been
  /// written, and with which an older version of it would be a damaged database.
  std::optional<std::string> in_same_database_as(const std::string& path) const;

 private:
  const tree& files_;
  const undo_subject& subject_;
  std::map<std::string_view, const effect*> own_;
};

}  // namespace bulkhead::changes

#pragma once

#include <map>

#include "changes/undo/version.hpp"

namespace bulkhead::changes {

/// Tells where anyone has written since a change. Later work can rest on what the change made, with
/// no edit to any file of it.
class later_writes {
 public:
  /// `effects` were over at `ended_ns`.
  later_writes(const tree& files, const std::vector<effect>& effects, std::int64_t ended_ns,
               const earlier_times& earlier);

  /// A folder is searched to that depth. One that is deeper could hold anything.
  bool has_any(const std::string& path, int depth = 0) const;

  /// SQLite keeps one database in several files. Gives another of that file's which has been
  /// written, and with which an older version of it would be a damaged database.
  std::optional<std::string> in_same_database_as(const std::string& path) const;

 private:
  const tree& files_;
  std::map<std::string_view, const effect*> own_;
  std::int64_t ended_ns_;
  const earlier_times& earlier_;
};

}  // namespace bulkhead::changes

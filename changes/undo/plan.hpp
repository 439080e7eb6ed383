#pragma once

/// The steps that would take some effects back, from the tree as it is now.
///
/// They come in two halves. The first *detaches*: it removes what was made, and sets aside what was
/// moved. The second *attaches* all that is to be there. So no step waits for a name that a later
/// one frees, however the names were swapped.

#include <map>
#include <set>

#include "changes/undo/version.hpp"

namespace bulkhead::changes {

struct planned_step {
  step taken;
  std::string found_at;       // Where its `before` is now.
  std::vector<piece> pieces;  // Its `after`, from that one's `start` on.
  bool is_attaching = false;
  bool writes_file = false;
  std::string other_name;  // If given, the file is there by then, and only needs this name too.
};

struct undo_plan {
  std::vector<planned_step> steps;
  std::vector<std::string> merged;
  std::vector<std::string> returning;  // Moved back to where something else has been.
  std::vector<std::string> conflicts;
  std::vector<std::string> in_use;
  std::vector<std::string> shared;     // With another writer, and not named in `paths`.
  std::vector<std::string> overtaken;  // They go back only to what someone else wrote midway.
  std::vector<std::string> not_kept;
  std::vector<std::string> rebuilt;  // These are left as they are.
  bool leaves_something = false;     // That the effects made, for the sake of later work.
};

struct undo_subject {
  std::vector<effect> effects;
  std::vector<std::string> paths;                         // If any, only the effects within these.
  std::multimap<std::uint64_t, std::string> other_names;  // By inode.
  std::int64_t started_ns = 0;
  std::int64_t ended_ns = 0;
  earlier_times earlier;
  std::set<std::string> touched;  // Where a step was taken, also if it came to nothing.

  bool includes(const effect& made) const;
};

/// It only reads. `id` is that of the undo.
undo_plan plan_undo(const store& kept, const undo_subject& subject, const std::string& id);

/// Whether this is where an undo has put something for the while.
bool is_set_aside(std::string_view path);

inline bool is_as_planned(const file_state& now, const file_state& planned) {
  return now.type() == planned.type() && now.size == planned.size &&
         now.modified_ns == planned.modified_ns &&
         (!now.is_link() || now.content == planned.content);
}

/// As opposed to replacing the file, which would part it from its other names or copy all of it.
inline bool is_in_place(const file_state& from, const file_state& to) {
  return from.is_file() && to.is_file() &&
         (to.start > 0 || (from.names > 1 && from.inode == to.inode));
}

}  // namespace bulkhead::changes

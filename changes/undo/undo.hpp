#pragma once

/// Takes changes back: all that is asked for, or nothing.
///
/// An undo is a change of its own. All its steps are written and synced before the first is taken,
/// so one that is cut short, even by a power cut, can be rolled back.

#include <stop_token>

#include "changes/store/store.hpp"

namespace bulkhead::changes {

struct undo_request {
  std::string id;
  std::vector<std::string> paths;  // If any, only what lies within these.
  bool with_later = false;
  bool is_partial = false;  // What was not kept is left out, and no obstacle.
  bool is_dry_run = false;
};

/// An undo works outside the sandbox, and must not do for a command what that could not do itself.
/// These throw to refuse.
class undo_guard {
 public:
  virtual void require_writable(const std::string& path) = 0;
  /// No command makes or moves a name while the result is held.
  virtual std::shared_ptr<const void> take_turn() = 0;
  /// A folder was moved, so a file may be restored to a path at which it never was.
  virtual void note_moved_folder() = 0;
  /// Just before that step. `copy` has the contents of a file that it writes. It is not asked if
  /// the tree goes back to just what it once was.
  virtual void allow(const step& next, const std::string& copy) = 0;

 protected:
  ~undo_guard() = default;
};

/// Nothing was changed.
struct undo_refused : std::exception {
  enum class cause {
    no_such_change,
    no_such_path,
    conflict,
    in_use,
    shared,
    overtaken,
    not_kept,
    too_large
  };

  undo_refused(cause why, std::vector<std::string> paths) : why(why), paths(std::move(paths)) {}

  cause why;
  std::vector<std::string> paths;
};

/// It failed, and not all that it had done could be taken back.
struct undo_half_done : std::runtime_error {
  undo_half_done(std::string id, const char* cause) : runtime_error(cause), id(std::move(id)) {}

  std::string id;
};

struct undo_outcome {
  std::string id;  // Empty for a dry run, and if there was nothing to do.
  std::vector<std::string> undone;
  std::vector<row> rows;
  summary told;
  std::vector<std::string> merged;
  std::vector<std::string> left_out;
  std::vector<std::string> rebuilt;
};

/// Once it has begun to change files, `stop` has no effect.
undo_outcome undo(const store& kept, const undo_request& asked, undo_guard& guard,
                  const std::stop_token& stop);

}  // namespace bulkhead::changes

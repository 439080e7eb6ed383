#pragma once

#include <functional>

#include "changes/store/open_change.hpp"

namespace bulkhead::changes {

/// Takes back as much of an undo as has taken effect, and ends that change. It can itself be cut
/// short and begun again. False if not all could be taken back: then the change is kept.
bool roll_back(const store& kept, open_change& undo);

/// For an undo that has left no trace in the roots.
void end_undo(const store& kept);

/// There is one undo at a time in a workspace. This and the next wait for one that is running, roll
/// back one that a crash has left, and throw a `failure` if the caller `gives_up`.
os::descriptor take_turn_to_undo(const store& kept, const std::function<bool()>& gives_up);

/// For a file tool, which must not write between an undo's plan and its last step. Any number may
/// hold it at once. Empty if the store is unusable.
os::descriptor hold_off_undos(const store& kept, const std::function<bool()>& gives_up);

/// For a start. Where there is nothing to do, it takes one system call.
void recover(const change_keeping& keeping);

}  // namespace bulkhead::changes

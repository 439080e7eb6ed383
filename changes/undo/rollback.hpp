#pragma once

#include <functional>

#include "changes/store/open_change.hpp"

namespace bulkhead::changes {

/// Takes back as much of an undo as has taken effect, and ends that change. It can itself be cut
/// short and begun again. False if not all could be taken back: then the change is kept.
bool roll_back(const store& kept, open_change& undo);

/// The same for one that a crash has left, if there is one. The caller has the turn to undo.
void roll_back_if_cut_short(const store& kept);

/// For an undo that has left no trace in the roots.
void end_undo(const store& kept);

/// Waits for it. There is one undo at a time in a workspace.
os::descriptor take_turn_to_undo(const store& kept);

/// For a file tool, which must not write between an undo's plan and its last step. Any number may
/// hold it at once. Empty if the store is unusable. Throws a `failure` if it `gives_up` waiting.
os::descriptor hold_off_undos(const store& kept, const std::function<bool()>& gives_up);

/// For a start. Where there is nothing to do, it takes one system call.
void recover(const change_keeping& keeping);

}  // namespace bulkhead::changes

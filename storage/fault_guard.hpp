#pragma once

#include <csetjmp>

namespace bulkhead {

/// LMDB follows whatever its mapped file says, so a damaged file is a SIGBUS, a SIGSEGV or a failed
/// assertion. While one of these lives, such a fault on its thread jumps back to it.
class fault_guard {
 public:
  /// False if `action` met a fault. It is left by a jump, so it must own nothing.
  template <class Action>
  static bool survives(Action action) {
    fault_guard guard;
    if (sigsetjmp(guard.return_point_, 0) != 0) return false;
    action();
    return true;
  }

  /// Ends the thread's current action as a fault would. Returns if it has none.
  static void trip();

  fault_guard(const fault_guard&) = delete;
  fault_guard& operator=(const fault_guard&) = delete;

 private:
  fault_guard();
  ~fault_guard();

  sigjmp_buf return_point_{};
};

}  // namespace bulkhead

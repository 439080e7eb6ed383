#pragma once

#include <functional>
#include <string>

namespace bulkhead {

/// LMDB follows whatever its mapped file says, so a damaged file can be a SIGBUS or a SIGSEGV,
/// after which no lock can be trusted. While one of these lives, such a fault on its thread writes
/// `last_words` to stderr and ends the process with status 1.
class exit_on_fault {
 public:
  explicit exit_on_fault(const std::string& last_words);
  exit_on_fault(const exit_on_fault&) = delete;
  exit_on_fault& operator=(const exit_on_fault&) = delete;
  ~exit_on_fault();

  /// Ends the process as a fault would. Returns if none of these lives on the thread.
  static void trip();
};

/// For a process that must outlive the damage to report it: rehearses `action` in a child, and
/// throws its last words if it meets a fault. What else it throws is ignored.
void require_no_fault(const std::function<void()>& action);

}  // namespace bulkhead

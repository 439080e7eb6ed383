#pragma once

#include <chrono>
#include <optional>

#include "base/descriptor.hpp"

namespace bulkhead::os {

/// The kernel's word that no other program has a file open. One that opens it now has to wait
/// until the lease ends. Other programs take no locks, so this is the only way to know of them.
class lease {
 public:
  enum class against { writers, everyone };

  /// Waits up to `patience` for those who have the file open to close it. Against `writers`, `file`
  /// itself must be open for reading only. It must outlive the lease.
  lease(int file, against whom, std::chrono::milliseconds patience);
  lease(const lease&) = delete;
  lease& operator=(const lease&) = delete;
  ~lease() { release(); }

  /// Whether they kept it open. Where there are no leases, as on a network file system or for
  /// another user's file, none is held and none is refused.
  bool was_refused() const { return was_refused_; }
  /// Whether a program is waiting to open the file.
  bool is_awaited() const;
  void release();

 private:
  int file_;
  int kind_;
  descriptor sign_;  // Tells every server that this lease is one of ours.
  bool is_held_ = false;
  bool was_refused_ = false;
};

/// Whether a program has it open for writing at this moment. Empty where there are no leases.
/// `file` must be open for reading only.
std::optional<bool> has_writer(int file);

/// `open_without_links` for flags with `O_NONBLOCK`, since an open that blocks on a lease cannot be
/// cancelled. It waits for a `lease` of any server to end, but gives another program's only a
/// moment, and then fails with `EWOULDBLOCK`.
descriptor open_past_lease(int from, const std::string& path, int flags, std::uint64_t resolve);

}  // namespace bulkhead::os

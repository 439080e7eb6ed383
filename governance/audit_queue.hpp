#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "governance/audit.hpp"

namespace bulkhead {

/// A server's writes to the registry, committed in batches on a thread of their own, so that no
/// call waits for a disk. Thread-safe. Its end commits what is left.
class audit_queue {
 public:
  using write = std::function<void(registry::transaction&)>;

  explicit audit_queue(const registry& store) : store_(store) {}

  /// Throws `failure` if writes are failing or far behind: what cannot be audited is not done.
  void add(audit_event event);

  /// One that matters less, and is dropped in those cases.
  void add_if_room(write change);

  /// A source that can wait should do so, and so lose nothing.
  bool is_behind();

 private:
  std::optional<failure> push(write change);
  void work(const std::stop_token& stop);

  const registry& store_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::vector<write> waiting_;
  std::optional<std::string> trouble_;
  std::jthread writer_;  // Started by the first write.
};

}  // namespace bulkhead

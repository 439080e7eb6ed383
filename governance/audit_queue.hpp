#pragma once

#include <condition_variable>
#include <mutex>

#include "base/worker_pool.hpp"
#include "governance/audit_journal.hpp"

namespace bulkhead {

/// A server's writes to the registry, committed in batches on a thread of their own, so that no
/// call waits for a disk. Thread-safe. Its end commits what is left.
class audit_queue {
 public:
  using write = std::function<void(registry::transaction&)>;

  explicit audit_queue(const registry& store) : store_(store), journal_(store) {}
  audit_queue(const audit_queue&) = delete;
  audit_queue& operator=(const audit_queue&) = delete;
  ~audit_queue();

  /// Once this returns, the event reaches the chain even if the process is killed.
  /// Throws `failure` if writes are failing or far behind: what cannot be audited is not done.
  void add(const audit_event& event);

  /// One that matters less. It is dropped in those cases, and lost by a kill.
  void add_if_room(write change);

  /// A source that can wait should do so, and so have nothing refused.
  bool is_behind();

 private:
  void take_place();
  void start_writer();
  void commit_waiting();
  void commit(std::vector<write>& batch) const;

  const registry& store_;
  std::mutex mutex_;
  std::condition_variable_any pause_;
  std::stop_source ending_;
  audit_journal journal_;
  std::vector<write> waiting_;
  std::size_t uncommitted_ = 0;  // Events and other writes.
  bool is_writing_ = false;      // `commit_waiting` runs, or is about to.
  std::optional<std::string> trouble_;
  os::worker_pool writer_{1};
};

}  // namespace bulkhead

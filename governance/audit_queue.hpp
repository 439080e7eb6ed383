#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "base/worker_pool.hpp"
#include "governance/audit.hpp"

namespace bulkhead {

/// A server's writes to the registry, committed on a thread of their own, so that the loop waits
/// for no disk. All that comes during one commit shares the next. Thread-safe. Its end commits
/// what is left.
class audit_queue {
 public:
  using write = std::function<void(registry::transaction&)>;
  /// A write's place in the queue. 0 is before the first.
  using mark = std::uint64_t;

  explicit audit_queue(const registry& store) : store_(store) {}
  audit_queue(const audit_queue&) = delete;
  audit_queue& operator=(const audit_queue&) = delete;
  ~audit_queue() { ending_.request_stop(); }

  /// Throws `failure` if writes are failing or far behind: what cannot be audited is not done.
  mark add(audit_event event);

  /// One that matters less, and is dropped in those cases.
  void add_if_room(write change);

  /// Whether it is on disk, so that what it records may be done. Throws `failure` if its commit
  /// has failed.
  bool has_committed(mark place);

  /// Until the result is dropped, `wake` is called after each commit, failed or not. That is on
  /// the queue's thread and under its lock, so it may only pass the news on.
  [[nodiscard]] std::shared_ptr<void> on_commit(std::function<void()> wake);

 private:
  mark push(write change);
  void require_no_trouble() const;
  void commit_waiting();

  const registry& store_;
  std::mutex mutex_;
  std::condition_variable_any retry_;
  std::stop_source ending_;
  bool is_writing_ = false;  // `commit_waiting` runs, or is about to.
  std::vector<write> waiting_;
  mark added_ = 0;
  mark committed_ = 0;
  std::optional<std::string> trouble_;
  std::list<std::function<void()>> listeners_;
  os::worker_pool writer_{1};
};

}  // namespace bulkhead

#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace bulkhead::os {

/// Threads for work that blocks. One is added whenever all are busy, so a task that is stuck on a
/// dead disk holds up no other. Idle threads sleep without a timeout. Thread-safe.
class worker_pool {
 public:
  /// Beyond `max_threads` tasks wait their turn. Their callers' budgets bound how many.
  explicit worker_pool(std::size_t max_threads) : max_threads_(max_threads) {}
  worker_pool(const worker_pool&) = delete;
  worker_pool& operator=(const worker_pool&) = delete;
  ~worker_pool() { finish(); }

  /// The task must not throw. Once `abandoned` is set it need not run; and if it is running, and
  /// may be stuck for good, its thread no longer counts towards `max_threads`.
  void run(std::function<void()> action, std::stop_token abandoned = {});

  void set_max_threads(std::size_t count) { max_threads_ = count; }

  /// Waits for every task. None may be added afterwards.
  void finish();

 private:
  struct task {
    std::function<void()> action;
    std::stop_token abandoned;
  };

  static constexpr std::size_t max_stuck_threads = 512;

  void work();
  bool may_add_thread() const;

  std::atomic<std::size_t> max_threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<task> tasks_;
  std::list<std::stop_token> running_;
  std::vector<std::thread> threads_;
  bool finishing_ = false;
};

}  // namespace bulkhead::os

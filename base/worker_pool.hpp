#pragma once

#include <functional>
#include <future>
#include <memory>
#include <stop_token>

#include "base/time.hpp"

namespace bulkhead::os {

/// Threads for work that blocks. One is added whenever all are busy, so a task that is stuck on a
/// dead disk holds up no other. A pool of one thread runs its tasks in order. Idle threads sleep
/// without a timeout. Thread-safe.
class worker_pool {
 public:
  /// Beyond `max_threads` tasks wait their turn. Their callers' budgets bound how many.
  explicit worker_pool(std::size_t max_threads);
  worker_pool(const worker_pool&) = delete;
  worker_pool& operator=(const worker_pool&) = delete;
  ~worker_pool() { finish(); }

  /// The task must not throw. Once `abandoned` is set it need not run; and if it is running, and
  /// may be stuck for good, its thread no longer counts towards `max_threads`.
  /// Throws `std::system_error` if no thread can be had.
  void run(std::function<void()> action, std::stop_token abandoned = {});

  /// For a task that has a result, or may throw.
  template <class Action>
  auto submit(Action action) {
    using task = std::packaged_task<std::invoke_result_t<Action>()>;
    const auto shared = std::make_shared<task>(std::move(action));
    auto result = shared->get_future();
    run([shared] { (*shared)(); });
    return result;
  }

  void set_max_threads(std::size_t count);

  /// Whether a task that is running has taken that long.
  bool is_stuck(milliseconds patience) const;

  /// Waits for every task. One that is added afterwards may never run.
  void finish();
  /// The same, until it is stuck. Its threads then go on alone, so tasks must own what they use.
  void finish_unless_stuck(milliseconds patience);

 private:
  struct state;
  std::shared_ptr<state> state_;
};

}  // namespace bulkhead::os

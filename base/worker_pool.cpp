#include "base/worker_pool.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/subordinate_ids.hpp"

namespace bulkhead::os {

/// Each thread shares it, since a stuck one may outlive the pool.
struct worker_pool::state {
  static constexpr std::size_t max_stuck_threads = 512;

  struct task {
    std::function<void()> action;
    std::stop_token abandoned;
  };
  struct running_task {
    std::stop_token abandoned;
    steady_clock::time_point since;
  };

  bool may_add_thread() const {
    const auto is_abandoned = [](const auto& each) { return each.abandoned.stop_requested(); };
    const auto stuck = static_cast<std::size_t>(std::ranges::count_if(running, is_abandoned));
    return !is_finishing && threads.size() < max_threads + std::min(stuck, max_stuck_threads);
  }

  bool is_stuck(milliseconds patience) const {
    return !running.empty() && elapsed_since(running.front().since) >= patience;
  }

  /// From now on a thread ends once no task waits.
  std::vector<std::thread> dismiss_threads() {
    const std::lock_guard lock{mutex};
    is_finishing = true;
    has_task.notify_all();
    return std::exchange(threads, {});
  }

  void work() {
    act_as_self();
    std::unique_lock lock{mutex};
    for (;;) {
      has_task.wait(lock, [&] { return is_finishing || !waiting.empty(); });
      if (waiting.empty()) return;
      auto next = std::move(waiting.front());
      waiting.pop_front();
      const auto entry =
          running.insert(running.end(), {std::move(next.abandoned), steady_clock::now()});
      lock.unlock();
      std::exchange(next.action, {})();  // Destroyed outside the lock too, since that may add one.
      lock.lock();
      running.erase(entry);
      task_ended.notify_all();
    }
  }

  std::size_t max_threads = 0;
  std::mutex mutex;
  std::condition_variable has_task;
  std::condition_variable task_ended;
  std::deque<task> waiting;
  std::list<running_task> running;  // The oldest first.
  std::vector<std::thread> threads;
  bool is_finishing = false;
};

worker_pool::worker_pool(std::size_t max_threads) : state_(std::make_shared<state>()) {
  state_->max_threads = max_threads;
}

void worker_pool::run(std::function<void()> action, std::stop_token abandoned) {
  auto& pool = *state_;
  {
    const std::lock_guard lock{pool.mutex};
    if (pool.running.size() + pool.waiting.size() >= pool.threads.size()) {
      std::erase_if(pool.waiting, [](const auto& each) { return each.abandoned.stop_requested(); });
      if (pool.may_add_thread()) pool.threads.emplace_back([shared = state_] { shared->work(); });
    }
    pool.waiting.push_back({std::move(action), std::move(abandoned)});
  }
  pool.has_task.notify_one();
}

void worker_pool::set_max_threads(std::size_t count) {
  const std::lock_guard lock{state_->mutex};
  state_->max_threads = count;
}

bool worker_pool::is_stuck(milliseconds patience) const {
  const std::lock_guard lock{state_->mutex};
  return state_->is_stuck(patience);
}

void worker_pool::finish() {
  for (auto& thread : state_->dismiss_threads()) thread.join();
}

void worker_pool::finish_unless_stuck(milliseconds patience) {
  auto& pool = *state_;
  auto threads = pool.dismiss_threads();
  if (threads.empty()) return;
  std::unique_lock lock{pool.mutex};
  const auto is_idle = [&] { return pool.running.empty() && pool.waiting.empty(); };
  while (!is_idle() && !pool.is_stuck(patience)) {
    const auto since = pool.running.empty() ? steady_clock::now() : pool.running.front().since;
    pool.task_ended.wait_until(lock, since + patience);
  }
  const bool has_finished = is_idle();
  lock.unlock();
  for (auto& thread : threads) has_finished ? thread.join() : thread.detach();
}

}  // namespace bulkhead::os

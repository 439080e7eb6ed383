#include "base/worker_pool.hpp"

#include <algorithm>
#include <utility>

namespace bulkhead::os {

void worker_pool::run(std::function<void()> action, std::stop_token abandoned) {
  {
    const std::lock_guard lock{mutex_};
    if (running_.size() + tasks_.size() >= threads_.size()) {
      std::erase_if(tasks_, [](const task& each) { return each.abandoned.stop_requested(); });
      if (may_add_thread()) threads_.emplace_back([this] { work(); });
    }
    tasks_.push_back({std::move(action), std::move(abandoned)});
  }
  wake_.notify_one();
}

bool worker_pool::may_add_thread() const {
  const auto stuck = std::count_if(running_.begin(), running_.end(),
                                   std::mem_fn(&std::stop_token::stop_requested));
  return threads_.size() <
         max_threads_ + std::min(static_cast<std::size_t>(stuck), max_stuck_threads);
}

void worker_pool::finish() {
  {
    const std::lock_guard lock{mutex_};
    finishing_ = true;
  }
  wake_.notify_all();
  for (auto& thread : std::exchange(threads_, {})) thread.join();
}

void worker_pool::work() {
  std::unique_lock lock{mutex_};
  for (;;) {
    wake_.wait(lock, [&] { return finishing_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    auto next = std::move(tasks_.front());
    tasks_.pop_front();
    const auto entry = running_.insert(running_.end(), std::move(next.abandoned));
    lock.unlock();
    std::exchange(next.action, {})();
    lock.lock();
    running_.erase(entry);
  }
}

}  // namespace bulkhead::os

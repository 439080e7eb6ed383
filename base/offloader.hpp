#pragma once

#include <map>

#include "base/event_loop.hpp"
#include "base/worker_pool.hpp"

namespace bulkhead::os {

/// How an object on a loop has blocking work done, and goes on afterwards. For the loop's thread.
class offloader {
 public:
  /// The loop must outlive the pool's tasks.
  offloader(event_loop& loop, worker_pool& workers) : loop_(loop), workers_(workers) {}
  offloader(const offloader&) = delete;
  offloader& operator=(const offloader&) = delete;

  /// `work` runs on a worker, and must own what it uses. `then` never leaves the loop, where it
  /// gets a ready future of what `work` returned or threw, unless this object has gone by then.
  template <class Work, class Then>
  void run(Work work, Then then) {
    using task = std::packaged_task<std::invoke_result_t<Work>()>;
    const auto shared = std::make_shared<task>(std::move(work));
    (*waiting_)[++started_] = [shared, then = std::move(then)] { then(shared->get_future()); };
    const auto finish = [&loop = loop_, weak = std::weak_ptr{waiting_}, number = started_] {
      loop.post([weak, number] {
        if (const auto waiting = weak.lock()) waiting->extract(number).mapped()();
      });
    };
    try {
      workers_.run([shared, finish] {
        (*shared)();
        finish();
      });
    } catch (const std::system_error& no_thread) {
      *shared = task{[no_thread]() -> std::invoke_result_t<Work> { throw no_thread; }};
      (*shared)();
      finish();
    }
  }

 private:
  using continuations = std::map<std::uint64_t, std::function<void()>>;

  event_loop& loop_;
  worker_pool& workers_;
  std::uint64_t started_ = 0;
  const std::shared_ptr<continuations> waiting_ = std::make_shared<continuations>();
};

}  // namespace bulkhead::os

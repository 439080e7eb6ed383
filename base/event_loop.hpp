#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "base/descriptor.hpp"
#include "base/time.hpp"

namespace boost::asio {
class io_context;
}

namespace bulkhead::os {

/// Keeps a timer or a watch going. Dropping it cancels, though a callback that has begun finishes.
using subscription = std::shared_ptr<void>;

/// A function that any thread may call, to have something done for as long as `interest` is held.
struct waker {
  subscription interest;
  std::function<void()> wake;
};

/// A thread that waits: for timers, descriptors, actors and the transport. Callbacks run on
/// it and must not block. Thread-safe. It wraps Asio so that few files pay to compile that.
class event_loop {
 public:
  event_loop();
  event_loop(const event_loop&) = delete;
  event_loop& operator=(const event_loop&) = delete;
  ~event_loop();

  /// In order. Callbacks run in a row, with those that they post, for up to 2 ms between polls.
  void post(std::function<void()> callback);
  /// For a callback that must let input and timers in first.
  void post_after_polling(std::function<void()> callback);

  [[nodiscard]] subscription after(milliseconds delay, std::function<void()> callback);

  /// Calls back once.
  [[nodiscard]] subscription when_readable(descriptor fd, std::function<void()> callback);

  /// Runs callbacks on the calling thread until `stop`. It may be called again.
  void run();
  void stop();

  /// Runs callbacks until none is ready, whatever `stop` says.
  void run_ready();

  /// Whether the caller is one of its callbacks.
  bool is_current() const;

  boost::asio::io_context& context() { return *context_; }

 private:
  struct timers;
  struct batch;

  void schedule(std::shared_ptr<batch> posted);
  std::function<void()> take_from(batch& posted);

  std::mutex batch_mutex_;
  std::weak_ptr<batch> open_batch_;  // Asio owns it, until it has run empty.
  std::unique_ptr<boost::asio::io_context> context_;
  std::unique_ptr<timers> timers_;
};

}  // namespace bulkhead::os

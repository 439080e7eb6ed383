#include "base/event_loop.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <deque>

#include "base/timer_queue.hpp"

namespace bulkhead::os {
namespace {

namespace asio = boost::asio;

constexpr milliseconds longest_batch{2};

/// A wait that has completed is past cancelling, so the owner's interest is checked as well.
auto while_held(const subscription& source, std::function<void()> callback) {
  return [held = std::weak_ptr{source},
          callback = std::move(callback)](const boost::system::error_code& error) {
    if (!error && !held.expired()) callback();
  };
}

}  // namespace

struct event_loop::timers {
  explicit timers(asio::io_context& context) : alarm(context, queue.fd()) { await(); }
  timers(const timers&) = delete;
  timers& operator=(const timers&) = delete;
  ~timers() { alarm.release(); }

  void await() {
    alarm.async_wait(asio::posix::stream_descriptor::wait_read,
                     [this](const boost::system::error_code& error) {
                       if (error) return;
                       queue.run_due();
                       await();
                     });
  }

  timer_queue queue;
  asio::posix::stream_descriptor alarm;
};

/// Asio polls between each step of a call, and so spreads calls that came together over its steps.
/// In a batch they share a poll, each step's code while it is in the cache, and a proxy's wake-up.
struct event_loop::batch : std::deque<std::function<void()>> {};

event_loop::event_loop()
    : context_(std::make_unique<asio::io_context>(1)),
      timers_(std::make_unique<timers>(*context_)) {}

event_loop::~event_loop() = default;

void event_loop::post(std::function<void()> callback) {
  const std::lock_guard lock{batch_mutex_};
  auto posted = open_batch_.lock();
  if (!posted) {
    open_batch_ = posted = std::make_shared<batch>();
    schedule(posted);
  }
  posted->push_back(std::move(callback));
}

void event_loop::schedule(std::shared_ptr<batch> posted) {
  post_after_polling([this, posted = std::move(posted)] {
    const auto deadline = steady_clock::now() + longest_batch;
    try {
      while (!context_->stopped() && steady_clock::now() < deadline) {
        const auto callback = take_from(*posted);
        if (!callback) return;
        callback();
      }
    } catch (...) {
      schedule(posted);  // Actors need their turns to end.
      throw;
    }
    schedule(posted);
  });
}

std::function<void()> event_loop::take_from(batch& posted) {
  const std::lock_guard lock{batch_mutex_};
  if (posted.empty()) {
    open_batch_.reset();
    return {};
  }
  auto next = std::move(posted.front());
  posted.pop_front();
  return next;
}

void event_loop::post_after_polling(std::function<void()> callback) {
  asio::post(*context_, std::move(callback));
}

subscription event_loop::after(milliseconds delay, std::function<void()> callback) {
  const auto timer = timers_->queue.add(delay, std::move(callback));
  return {&timers_->queue, [timer](timer_queue* queue) { queue->cancel(timer); }};
}

subscription event_loop::when_readable(descriptor fd, std::function<void()> callback) {
  auto source = std::make_shared<asio::posix::stream_descriptor>(*context_, fd.release());
  source->async_wait(asio::posix::stream_descriptor::wait_read,
                     while_held(source, std::move(callback)));
  return source;
}

void event_loop::run() {
  context_->run();
  context_->restart();
}

void event_loop::stop() {
  context_->stop();
}

void event_loop::run_ready() {
  do context_->restart();
  while (context_->poll() > 0);
}

}  // namespace bulkhead::os

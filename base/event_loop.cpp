#include "base/event_loop.hpp"

#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <deque>

namespace bulkhead::os {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

constexpr milliseconds longest_batch{2};
constexpr milliseconds settling_time{500};

/// A wait that has completed is past cancelling, so the owner's interest is checked as well.
template <class Callback>
auto while_held(const subscription& source, Callback callback) {
  return [weak = std::weak_ptr{source}, callback = std::move(callback)](const error_code& error) {
    if (const auto held = weak.lock(); held && !error) callback();
  };
}

}  // namespace

/// Asio sets the kernel's alarm for each timer that is due first, which is costly in a virtual
/// machine, and leaves it set if that timer is cancelled, as most are within a moment. A short
/// timer ahead of them all has it set once for many calls, and set right when they are over.
struct event_loop::timers {
  explicit timers(asio::io_context& context) : work(context.get_executor()), foremost(context) {}

  void settle_soon() {
    if (is_settling.exchange(true)) return;
    foremost.expires_after(settling_time);
    foremost.async_wait([this](const error_code& error) {
      if (!error) is_settling = false;
    });
  }

  asio::executor_work_guard<asio::io_context::executor_type> work;  // Or an idle loop would stop.
  asio::steady_timer foremost;
  std::atomic<bool> is_settling = false;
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
  struct timer {
    ~timer() {
      if (callback) all.settle_soon();
    }

    timers& all;
    asio::steady_timer alarm;
    std::function<void()> callback;  // Here, so that cancelling lets go of what it holds at once.
  };
  if (delay > settling_time) timers_->settle_soon();
  const std::shared_ptr<timer> added{
      new timer{*timers_, asio::steady_timer{*context_, delay}, std::move(callback)}};
  added->alarm.async_wait(
      while_held(added, [own = added.get()] { std::exchange(own->callback, {})(); }));
  return added;
}

subscription event_loop::when_readable(descriptor fd, std::function<void()> callback) {
  auto source = std::make_shared<asio::posix::stream_descriptor>(*context_, fd.release());
  source->async_wait(asio::posix::stream_descriptor::wait_read,
                     while_held(source, std::move(callback)));
  return source;
}

bool event_loop::is_current() const {
  return context_->get_executor().running_in_this_thread();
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

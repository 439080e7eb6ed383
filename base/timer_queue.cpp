#include "base/timer_queue.hpp"

#include <sys/timerfd.h>

namespace bulkhead::os {

namespace {

/// Setting the alarm is costly, above all in a virtual machine, and most timers are cancelled
/// within a moment. So after a change it is set no further ahead than this, and then left alone.
constexpr milliseconds settling_time{500};

}  // namespace

timer_queue::timer_queue()
    : alarm_(checked(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "timerfd_create")) {}

timer_queue::timer timer_queue::add(milliseconds delay, std::function<void()> callback) {
  const std::lock_guard lock{mutex_};
  const timer added{steady_clock::now() + std::max(delay, milliseconds{0}), ++added_};
  pending_.emplace(added, std::move(callback));
  ring_by(std::min(added.first, steady_clock::now() + settling_time));
  return added;
}

void timer_queue::cancel(const timer& added) {
  std::unique_lock lock{mutex_};
  const bool was_next = !pending_.empty() && pending_.begin()->first == added;
  const auto cancelled = pending_.extract(added);
  if (was_next) ring_by(steady_clock::now() + settling_time);
  lock.unlock();  // What the callback holds may cancel another timer as it is destroyed.
}

void timer_queue::run_due() {
  while (const auto callback = take_due()) callback();
}

std::function<void()> timer_queue::take_due() {
  const std::lock_guard lock{mutex_};
  if (!pending_.empty() && pending_.begin()->first.first <= steady_clock::now()) {
    return std::move(pending_.extract(pending_.begin()).mapped());
  }
  set_alarm(pending_.empty() ? never : pending_.begin()->first.first);
  return {};
}

void timer_queue::ring_by(steady_clock::time_point latest) {
  if (latest < rings_at_) set_alarm(latest);
}

void timer_queue::set_alarm(steady_clock::time_point time) {
  rings_at_ = time;
  const std::chrono::nanoseconds due = time.time_since_epoch();
  itimerspec next{};  // All zero means never.
  if (time != never) next.it_value = {due.count() / std::nano::den, due.count() % std::nano::den};
  ::timerfd_settime(alarm_.get(), TFD_TIMER_ABSTIME, &next, nullptr);
}

}  // namespace bulkhead::os

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>

#include "base/descriptor.hpp"
#include "base/time.hpp"

namespace bulkhead::os {

/// Any number of timers on one descriptor, which is readable when one is due. Thread-safe.
///
/// Asio's own timers wake an idle process: once for the last that was cancelled, and then every
/// five minutes.
class timer_queue {
 public:
  using timer = std::pair<steady_clock::time_point, std::uint64_t>;

  timer_queue();
  int fd() const { return alarm_.get(); }

  timer add(milliseconds delay, std::function<void()> callback);
  /// Harmless if it has fired.
  void cancel(const timer& added);
  void run_due();

 private:
  static constexpr auto never = steady_clock::time_point::max();

  std::function<void()> take_due();
  void ring_by(steady_clock::time_point latest);
  void set_alarm(steady_clock::time_point time);

  descriptor alarm_;
  std::mutex mutex_;
  steady_clock::time_point rings_at_ = never;
  std::map<timer, std::function<void()>> pending_;
  std::uint64_t added_ = 0;
};

}  // namespace bulkhead::os

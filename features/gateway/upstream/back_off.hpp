#pragma once

#include <algorithm>

#include "base/time.hpp"

namespace bulkhead {

/// When to start an upstream again, and whether calls should wait for that.
class back_off {
 public:
  static constexpr std::size_t max_restarts = 4;

  void note_ready(steady_clock::time_point now) { ready_at_ = now; }

  /// Returns how long to rest.
  milliseconds note_failure(steady_clock::time_point now) {
    if (now - ready_at_ >= long_enough_up) failures_ = 0;
    ready_at_ = steady_clock::time_point::max();
    return std::min(first_rest * (1 << std::min<std::size_t>(failures_++, 10)), longest_rest);
  }

  bool is_past_limit() const { return failures_ > max_restarts; }

 private:
  static constexpr milliseconds first_rest{100};
  static constexpr milliseconds longest_rest{60'000};
  static constexpr milliseconds long_enough_up{30'000};

  std::size_t failures_ = 0;
  steady_clock::time_point ready_at_ = steady_clock::time_point::max();
};

}  // namespace bulkhead

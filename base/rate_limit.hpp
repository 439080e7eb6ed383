#pragma once

#include <algorithm>
#include <optional>

#include "base/time.hpp"

namespace bulkhead {

/// So many a second, and a second's worth at once.
class rate_limit {
 public:
  /// 0 is no limit.
  explicit rate_limit(std::size_t per_second)
      : interval_(per_second == 0 ? 0 : 1'000'000'000 / per_second) {}

  /// Counts one if there is room. Otherwise returns how long until there is.
  std::optional<milliseconds> take(steady_clock::time_point now) {
    const auto paid_until = std::max(paid_until_, now) + interval_;
    const auto excess = paid_until - now - std::chrono::seconds{1};
    if (excess.count() > 0) return std::chrono::ceil<milliseconds>(excess);
    paid_until_ = paid_until;
    return std::nullopt;
  }

 private:
  std::chrono::nanoseconds interval_;
  steady_clock::time_point paid_until_;
};

}  // namespace bulkhead

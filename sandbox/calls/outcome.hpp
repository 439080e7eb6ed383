#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "base/descriptor.hpp"

namespace bulkhead::os {

/// How the broker answers a call. Most failures are thrown instead.
struct call_outcome {
  descriptor file;  // The caller gets it, and its number is the result.
  bool closes_on_exec = false;
  std::optional<int> in_place_of;  // If given, `file` takes that number, and the result is 0.
  /// The kernel is to make the call. Only for one whose memory cannot change what it may do.
  bool is_left_to_kernel = false;
  std::int64_t result = 0;  // Of one that gives no file.
  /// For one that every shell meets, which is not worth the unwinder's time and memory.
  int error = 0;
  /// In place of all that: the rest of the work, which may block.
  std::function<call_outcome()> slow_part;
};

}  // namespace bulkhead::os

#pragma once

#include <chrono>
#include <string>

namespace bulkhead {

using std::chrono::milliseconds;
using std::chrono::steady_clock;
using timestamp = std::chrono::sys_time<milliseconds>;

inline timestamp wall_clock_now() {
  return std::chrono::floor<milliseconds>(std::chrono::system_clock::now());
}

inline milliseconds elapsed_since(steady_clock::time_point start) {
  return std::chrono::floor<milliseconds>(steady_clock::now() - start);
}

/// "2026-01-31T09:15:00.250Z"
std::string iso8601(timestamp time);

/// "250 ms", "4.2 s", "3 min 20 s", "2 h 5 min", "3 d 4 h"
std::string readable(milliseconds duration);

}  // namespace bulkhead

#include "base/time.hpp"

#include <fmt/chrono.h>
#include <fmt/compile.h>

namespace bulkhead {

std::string iso8601(timestamp time) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format(FMT_COMPILE("{:%FT%T}.{:03}Z"), fmt::gmtime(second.time_since_epoch().count()),
                     (time - second).count());
}

std::string readable(milliseconds duration) {
  const auto seconds = duration.count() / 1000;
  const auto minutes = seconds / 60;
  const auto hours = minutes / 60;
  if (seconds < 1) return fmt::format("{} ms", duration.count());
  if (minutes < 1) return fmt::format("{}.{} s", seconds, duration.count() % 1000 / 100);
  if (hours < 1) return fmt::format("{} min {} s", minutes, seconds % 60);
  if (hours < 24) return fmt::format("{} h {} min", hours, minutes % 60);
  return fmt::format("{} d {} h", hours / 24, hours % 24);
}

}  // namespace bulkhead

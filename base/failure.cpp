#include "base/failure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

namespace bulkhead {

std::string_view name_of(error_class kind) {
  // clang-format off
  switch (kind) {
    case error_class::invalid_argument:   return "invalid_argument";
    case error_class::timeout_over_limit: return "timeout_over_limit";
    case error_class::not_found:          return "not_found";
    case error_class::conflict:           return "conflict";
    case error_class::denied:             return "denied";
    case error_class::overloaded:         return "overloaded";
    case error_class::quota_exceeded:     return "quota_exceeded";
    case error_class::tool_timeout:       return "tool_timeout";
    case error_class::shell_timeout:      return "shell_timeout";
    case error_class::spawn_failed:       return "spawn_failed";
    case error_class::io_failed:          return "io_failed";
    case error_class::upstream_failed:    return "upstream_failed";
    case error_class::fs_budget:          return "fs_budget";
    case error_class::actor_crashed:      return "actor_crashed";
    case error_class::storage_failed:     return "storage_failed";
    case error_class::client_cancelled:   return "client_cancelled";
    case error_class::stdio_lifecycle:    return "stdio_lifecycle";
    case error_class::tunnel_deadline:    return "tunnel_deadline";
    case error_class::client_disconnected: return "client_disconnected";
  }
  // clang-format on
  std::abort();
}

std::size_t layer_of(error_class kind) {
  constexpr std::array later_layers{error_class::overloaded, error_class::shell_timeout,
                                    error_class::actor_crashed, error_class::client_cancelled};
  return static_cast<std::size_t>(std::count_if(later_layers.begin(), later_layers.end(),
                                                [&](error_class first) { return kind >= first; }));
}

failure overloaded(std::string_view cause) {
  constexpr std::chrono::milliseconds retry_after{1000};
  return {error_class::overloaded,
          fmt::format("{} Try again in {} ms.", cause, retry_after.count()), retry_after};
}

}  // namespace bulkhead

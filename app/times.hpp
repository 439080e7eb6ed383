#pragma once

#include <optional>
#include <string>

#include "base/time.hpp"

namespace bulkhead::cli {

/// "2026-01-31", and as much of "T09:15:00.250" as is wanted. Local time, unless Z or an offset
/// follows.
std::optional<timestamp> parse_time(const std::string& text);

/// A time, or a span such as "90m" or "1h 30m" that goes back from `now`. Throws `usage_error`.
timestamp parse_since(const std::string& text, timestamp now);

/// When a span from `now` ends. Empty for "never". Throws `usage_error`.
std::optional<timestamp> parse_ttl(const std::string& text, timestamp now);

}  // namespace bulkhead::cli

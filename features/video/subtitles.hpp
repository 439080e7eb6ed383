#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace bulkhead::video {

inline constexpr std::size_t max_subtitle_bytes = std::size_t{8} << 20;

struct segment {
  std::optional<milliseconds> start;  // Plain text may have neither.
  std::optional<milliseconds> end;
  std::string text;

  bool operator==(const segment&) const = default;
};

/// Reads WebVTT or SRT, or else plain text whose lines may start with a time. The result is in
/// order of time, without markup. `text` is UTF-8. Throws a `failure` that names a bad line.
std::vector<segment> parse_subtitles(std::string_view text);

/// "01:02:03.450"
std::string clock_text(double seconds);

}  // namespace bulkhead::video

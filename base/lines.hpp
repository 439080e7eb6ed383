#pragma once

/// What every file tool means by text and by a line. A line ends in LF or CR LF.

#include <cstdint>
#include <string_view>

namespace bulkhead::files {

inline constexpr std::size_t sniffed_bytes = 8192;

/// As git decides it: by a NUL near the start.
inline bool is_binary(std::string_view start) {
  return start.substr(0, sniffed_bytes).find('\0') != std::string_view::npos;
}

inline std::string_view without_line_end(std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

/// Where the line that holds `position` begins.
inline std::size_t line_start(std::string_view text, std::size_t position) {
  return position == 0 ? 0 : text.rfind('\n', position - 1) + 1;
}

/// Where the line after the one that holds `position` begins, or the end of the text.
inline std::size_t next_line_start(std::string_view text, std::size_t position) {
  const auto end = text.find('\n', position);
  return end == std::string_view::npos ? text.size() : end + 1;
}

/// Removes the first line, and returns it without its end.
inline std::string_view take_line(std::string_view& text) {
  const auto line = text.substr(0, next_line_start(text, 0));
  text.remove_prefix(line.size());
  return without_line_end(line);
}

std::uint64_t count_line_ends(std::string_view text);

}  // namespace bulkhead::files

#pragma once

/// The bytes that a terminal obeys and does not show. A view drops them, so the keeper has to look
/// past the same ones for secrets. All is inline, since the keeper links no library of ours.

#include <cstddef>
#include <string_view>

#include "base/output_view.hpp"

namespace bulkhead {

struct control_sequence {
  std::size_t size = 0;     // 0 if the bytes start with none.
  bool unfinished = false;  // More bytes could change what it is.
};

/// Titles and hyperlinks: a string that ends at BEL or ESC \. A line end stops a stray one.
inline control_sequence read_control_string(std::string_view bytes) {
  const auto end = bytes.find_first_of("\a\x1b\n", 2);
  if (end == std::string_view::npos || bytes.substr(end) == "\x1b") return {2, true};
  if (bytes[end] == '\a') return {end + 1};
  return {bytes.substr(end).starts_with("\x1b\\") ? end + 2 : 2};
}

/// By the grammar of ECMA-48.
inline control_sequence read_escape_sequence(std::string_view bytes) {
  const char kind = bytes.size() > 1 ? bytes[1] : '\0';
  if (kind == ']' || kind == 'P' || kind == '_' || kind == '^') return read_control_string(bytes);
  const bool has_parameters = kind == '[';
  std::size_t end = has_parameters ? 2 : 1;
  const auto ends_within = [&](char low, char high) {
    return bytes[end] >= low && bytes[end] <= high;
  };
  while (end < bytes.size() && ends_within(' ', has_parameters ? '?' : '/')) ++end;
  if (end == bytes.size()) return {end, true};
  return {ends_within('0', '~') ? end + 1 : end};
}

/// BEL, SO, SI or an escape sequence. Requires at least one byte.
inline control_sequence first_control_sequence(std::string_view bytes) {
  const char byte = bytes.front();
  if (byte == '\a' || byte == '\x0e' || byte == '\x0f') return {1};
  if (byte != '\x1b') return {};
  auto sequence = read_escape_sequence(bytes.substr(0, max_sequence_bytes));
  sequence.unfinished &= bytes.size() < max_sequence_bytes;
  return sequence;
}

}  // namespace bulkhead

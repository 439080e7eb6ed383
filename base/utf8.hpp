#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace bulkhead {

inline constexpr std::string_view replacement_character = "\xEF\xBF\xBD";
inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
inline constexpr std::size_t max_character_bytes = 4;

inline std::string_view without_bom(std::string_view text) {
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

struct character {
  enum { valid, invalid, unfinished } form;  // Unfinished: valid so far, and the bytes ran out.
  std::size_t size;
};

/// Requires at least one byte.
character first_character(std::string_view bytes);

bool is_utf8(std::string_view bytes);

/// `npos` if all is ASCII.
std::size_t first_non_ascii(std::string_view text);

/// `position`, or the start of the valid character that it falls inside.
std::size_t boundary_at_or_before(std::string_view bytes, std::size_t position);

/// `position`, or the first byte after it that does not continue a character.
std::size_t boundary_at_or_after(std::string_view bytes, std::size_t position);

/// At most `max_bytes` of `text`, cut between characters, with "..." when anything was cut.
std::string abbreviated(std::string_view text, std::size_t max_bytes);

/// Spells out control characters, except those in `kept`, so that a terminal shows them as text.
std::string printable(std::string_view text, std::string_view kept = {});

/// User's text for use inside a one-line message: short, printable and in quotes.
std::string in_quotes(std::string_view text);

}  // namespace bulkhead

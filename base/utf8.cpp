#include "base/utf8.hpp"

#include <fmt/core.h>
#include <unicode/utf8.h>  // Only macros, so nothing of ICU is linked.

#include <algorithm>

namespace bulkhead {
namespace {

bool is_control(std::string_view one_character) {
  const auto last = static_cast<unsigned char>(one_character.back());
  if (one_character.size() == 1) return last < 0x20 || last == 0x7F;
  return one_character.front() == '\xC2' && last < 0xA0;
}

}  // namespace

character first_character(std::string_view bytes) {
  const auto available = std::min(bytes.size(), max_character_bytes);
  const auto* start = reinterpret_cast<const std::uint8_t*>(bytes.data());
  std::size_t size = 0;
  UChar32 code = 0;
  U8_NEXT(start, size, available, code);
  if (code >= 0) return {character::valid, size};
  return {size == bytes.size() && U8_IS_LEAD(*start) ? character::unfinished : character::invalid,
          size};
}

bool is_utf8(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto first = first_character(bytes);
    if (first.form != character::valid) return false;
    bytes.remove_prefix(first.size);
  }
  return true;
}

std::size_t first_non_ascii(std::string_view text) {
  constexpr std::size_t block = 64;  // A fixed count is what compilers vectorise.
  const auto* bytes = reinterpret_cast<const unsigned char*>(text.data());
  std::size_t at = 0;
  for (; at + block <= text.size(); at += block) {
    unsigned char all = 0;
    for (std::size_t each = 0; each < block; ++each) all |= bytes[at + each];
    if (all >= 0x80) break;
  }
  while (at < text.size() && bytes[at] < 0x80) ++at;
  return at < text.size() ? at : std::string_view::npos;
}

std::size_t boundary_at_or_before(std::string_view bytes, std::size_t position) {
  if (position >= bytes.size()) return bytes.size();
  for (std::size_t back = 1; back < max_character_bytes && back <= position; ++back) {
    if (first_character(bytes.substr(position - back)).size > back) return position - back;
  }
  return position;
}

std::size_t boundary_at_or_after(std::string_view bytes, std::size_t position) {
  const auto last = std::min(bytes.size(), position + max_character_bytes - 1);
  while (position < last && U8_IS_TRAIL(bytes[position])) ++position;
  return position;
}

std::string abbreviated(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string{text};
  return std::string{text.substr(0, boundary_at_or_before(text, max_bytes))} + "...";
}

std::string printable(std::string_view text, std::string_view kept) {
  std::string shown;
  while (!text.empty()) {
    const auto [form, size] = first_character(text);
    const auto one = text.substr(0, size);
    if (form != character::valid) {
      shown += replacement_character;
    } else if (!is_control(one) || kept.find(one) != std::string_view::npos) {
      shown += one;
    } else if (one == "\n") {
      shown += "\\n";
    } else {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(one.back()));
    }
    text.remove_prefix(size);
  }
  return shown;
}

std::string in_quotes(std::string_view text) {
  return '"' + printable(abbreviated(text, 200)) + '"';
}

}  // namespace bulkhead

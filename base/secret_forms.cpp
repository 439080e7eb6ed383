#include "base/secret_forms.hpp"

#include <unicode/utf16.h>  // Only macros, so nothing of ICU is linked.
#include <unicode/utf8.h>

#include <algorithm>
#include <utility>

#include "base/secret_mask.hpp"

namespace bulkhead::os {
namespace {

constexpr auto npos = std::string_view::npos;

/// A shorter part of a secret is an ordinary word, or the punctuation of a credentials file.
constexpr std::size_t min_part_bytes = 8;

std::string_view trimmed(std::string_view line) {
  constexpr std::string_view blanks = " \t\r";
  line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
  return line.substr(0, line.find_last_not_of(blanks) + 1);
}

/// A terminal ends lines with CRLF, and `grep`, `head` or an unquoted `$KEY` part them.
void add_lines(std::vector<std::string>& forms, std::string_view value) {
  std::string on_terminal;
  for (auto end = value.find('\n'); !value.empty(); end = value.find('\n')) {
    const auto line = value.substr(0, end);
    if (trimmed(line).size() >= min_part_bytes) forms.emplace_back(trimmed(line));
    on_terminal.append(line).append(end == npos ? "" : "\r\n");
    value.remove_prefix(std::min(line.size() + 1, value.size()));
  }
  forms.push_back(std::move(on_terminal));
}

/// Of a header's value, such as "Bearer TOKEN" or "Basic TOKEN".
void add_token(std::vector<std::string>& forms, std::string_view value) {
  const auto blank = value.find_first_of(" \n");
  if (blank == npos || value[blank] != ' ') return;
  const auto token = value.substr(blank + 1);
  const auto least = value.starts_with("Bearer ") ? secret_mask::min_secret_bytes : min_part_bytes;
  if (token.size() >= least && token.find_first_of(" \n") == npos) forms.emplace_back(token);
}

/// By hand, since the keeper has no JSON library.
std::string inside_json_string(std::string_view value) {
  constexpr std::string_view named = "\"\\\b\f\n\r\t";
  constexpr std::string_view names = "\"\\bfnrt";
  constexpr std::string_view digits = "0123456789abcdef";
  std::string escaped;
  for (const char byte : value) {
    const auto code = static_cast<unsigned char>(byte);
    if (const auto index = named.find(byte); index != npos) {
      escaped += {'\\', names[index]};
    } else if (code < ' ') {
      escaped += {'\\', 'u', '0', '0', digits[code / 16U], digits[code % 16U]};
    } else {
      escaped += byte;
    }
  }
  return escaped;
}

/// Empty for what is not UTF-8. A static program has no `iconv`.
std::u16string in_utf16(std::string_view text) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  std::u16string units(text.size(), 0);
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size();) {
    UChar32 code = 0;
    U8_NEXT(bytes, at, text.size(), code);
    if (code < 0) return {};
    U16_APPEND_UNSAFE(units, count, code);
  }
  return units.substr(0, count);
}

/// As `cat` prints a file that Windows saved.
void add_utf16(std::vector<std::string>& forms, const std::u16string& units) {
  if (units.empty()) return;
  std::string little_endian;
  std::string big_endian;
  for (const auto unit : units) {
    const auto low = static_cast<char>(unit);
    const auto high = static_cast<char>(unit >> 8U);
    little_endian += {low, high};
    big_endian += {high, low};
  }
  forms.insert(forms.end(), {little_endian, big_endian});
}

}  // namespace

std::vector<std::string> forms_of_secret(std::string_view value) {
  std::vector<std::string> plain{std::string{value}};
  add_lines(plain, value);
  add_token(plain, value);
  auto forms = plain;
  for (const auto& each : plain) {
    forms.push_back(inside_json_string(each));
    add_utf16(forms, in_utf16(each));
  }
  return forms;
}

}  // namespace bulkhead::os

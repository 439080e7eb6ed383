#include "base/names.hpp"

#include <fmt/core.h>

#include <charconv>
#include <optional>

#include "base/user.hpp"
#include "base/utf8.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t escape_bytes = 4;

std::string escape_for(unsigned char byte) {
  return fmt::format("\\x{:02X}", byte);
}

std::optional<unsigned char> hex_escape_at(std::string_view text) {
  if (!text.starts_with("\\x") || text.size() < escape_bytes) return std::nullopt;
  unsigned char byte = 0;
  const auto* end = text.data() + escape_bytes;
  if (std::from_chars(text.data() + 2, end, byte, 16).ptr != end) return std::nullopt;
  return byte;
}

/// Only what `shown_name` writes counts, so a name such as systemd's `a\x2db` stays as it is.
std::optional<char> escaped_byte_at(std::string_view text) {
  const auto byte = hex_escape_at(text);
  if (!byte || (*byte < 0x80 && *byte != '\\') || !text.starts_with(escape_for(*byte)))
    return std::nullopt;
  return static_cast<char>(*byte);
}

bool starts_at_home(std::string_view written) {
  return written == "~" || written.starts_with("~/");
}

}  // namespace

std::string shown_name(std::string_view bytes) {
  std::string shown;
  shown.reserve(bytes.size());
  while (!bytes.empty()) {
    const auto [form, size] = first_character(bytes);
    const bool is_plain = form == character::valid && !escaped_byte_at(bytes);
    if (is_plain) {
      shown += bytes.substr(0, size);
    } else {
      shown += escape_for(static_cast<unsigned char>(bytes.front()));
    }
    bytes.remove_prefix(is_plain ? size : 1);
  }
  return shown;
}

std::string path_meant(std::string_view written) {
  if (!starts_at_home(written)) return path_meant(written, {});
  static const auto home = home_folder();  // The user database is not for many threads at once.
  return path_meant(written, home);
}

std::string path_meant(std::string_view written, std::string_view home) {
  std::string path;
  if (starts_at_home(written)) {
    path = home;
    written.remove_prefix(1);
  }
  while (!written.empty()) {
    const auto byte = escaped_byte_at(written);
    path += byte.value_or(written.front());
    written.remove_prefix(byte ? escape_bytes : 1);
  }
  return path;
}

std::string with_controls_restored(std::string_view name) {
  std::string restored;
  while (!name.empty()) {
    const auto code = name.starts_with("\\n") ? static_cast<unsigned char>('\n')
                                              : hex_escape_at(name).value_or(0);
    auto control = std::string{code < 0x80 ? "" : "\xC2"} + static_cast<char>(code);
    const auto spelling = printable(control);
    const bool is_spelled = code != 0 && spelling != control && name.starts_with(spelling);
    restored += is_spelled ? std::string_view{control} : name.substr(0, 1);
    name.remove_prefix(is_spelled ? spelling.size() : 1);
  }
  return restored;
}

}  // namespace bulkhead::os

#include "base/json.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>

#include "base/utf8.hpp"

namespace bulkhead {
namespace {

/// How many bytes at the start go into a JSON string as they are, as far as eight at a time show.
std::size_t plain_length(std::string_view text) {
  constexpr std::uint64_t ones = 0x0101'0101'0101'0101;
  std::size_t length = 0;
  for (std::uint64_t word = 0; text.size() - length >= sizeof word; length += sizeof word) {
    std::memcpy(&word, text.data() + length, sizeof word);
    // The top bit of a byte: it is not ASCII, or a subtraction took it below zero.
    const auto marks = (word | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
                        ((word ^ ones * '\\') - ones)) &
                       ones * 0x80;
    if (marks == 0) continue;
    if (std::endian::native != std::endian::little) break;
    return length + static_cast<std::size_t>(std::countr_zero(marks)) / 8;
  }
  const auto is_plain = [](signed char byte) { return byte >= ' ' && byte != '"' && byte != '\\'; };
  while (length < text.size() && is_plain(static_cast<signed char>(text[length]))) ++length;
  return length;
}

void append_escape(std::string& line, char byte) {
  constexpr std::string_view named = "\n\"\\\t\r\b\f";
  constexpr std::string_view names = R"(n"\trbf)";
  line += '\\';
  if (const auto index = named.find(byte); index != std::string_view::npos) {
    line += names[index];
  } else {
    line += fmt::format("u{:04X}", static_cast<int>(byte));
  }
}

void append_text(std::string& line, std::string_view text) {
  line += '"';
  while (!text.empty()) {
    const auto plain = plain_length(text);
    line.append(text.data(), plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const auto [form, size] = first_character(text);
    if (form != character::valid) {
      line += replacement_character;
    } else if (size > 1) {
      line.append(text.data(), size);
    } else {
      append_escape(line, text.front());
    }
    text.remove_prefix(size);
  }
  line += '"';
}

void append(std::string& line, const json& value) {
  const auto separate = [&line](char opener) {
    if (line.back() != opener) line += ',';
  };
  switch (value.type()) {
    case json::value_t::string:
      return append_text(line, value.get_ref<const std::string&>());
    case json::value_t::boolean:
      line += value.get<bool>() ? "true" : "false";
      return;
    case json::value_t::number_integer:
      line += fmt::format_int{value.get<std::int64_t>()}.c_str();
      return;
    case json::value_t::number_unsigned:
      line += fmt::format_int{value.get<std::uint64_t>()}.c_str();
      return;
    case json::value_t::array:
      line += '[';
      for (const auto& item : value.get_ref<const json::array_t&>()) {
        separate('[');
        append(line, item);
      }
      line += ']';
      return;
    case json::value_t::object:
      line += '{';
      for (const auto& [name, field] : value.get_ref<const json::object_t&>()) {
        separate('{');
        append_text(line, name);
        line += ':';
        append(line, field);
      }
      line += '}';
      return;
    default:
      line += value.dump();
  }
}

}  // namespace

// docs/architecture.md has the measurement that keeps this in place of nlohmann's writer.
std::string to_line(const json& value) {
  std::string line;
  append(line, value);
  return line;
}

const json& member(const json& object, const char* key) {
  static const json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

}  // namespace bulkhead

#include "tools/files/search/unicode_classes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "base/regex.hpp"
#include "base/utf8.hpp"

namespace bulkhead::files {
namespace {

using re2::RE2;

/// Word characters are those of Unicode's report on regular expressions, UTS #18.
char look_up_tag(std::string_view one) {
  static const std::array<std::pair<const RE2, char>, 7> kinds{{
      {R"([\p{Lu}\p{Lt}])", 'A'},
      {R"([\pL\pM\p{Nl}])", 'a'},
      {R"(\p{Nd})", '0'},
      {R"([\p{Pc}\x{200C}\x{200D}])", '_'},
      {R"(\p{Zs})", ' '},
      {R"([\pZ\x{85}])", '\f'},
      {R"(\p{Cc})", '\x7f'},
  }};
  for (const auto& [members, tag] : kinds) {
    if (RE2::FullMatch(piece_of(one), members)) return tag;
  }
  return '!';
}

char tag_of(std::string_view one) {
  if (one.size() == 1) return one.front();
  static std::array<std::atomic<char>, 0x110000> known;  // Only the pages used are ever touched.
  auto code = static_cast<unsigned char>(one.front()) & (0x7FU >> one.size());
  for (const char byte : one.substr(1)) code = code << 6 | (static_cast<unsigned>(byte) & 0x3FU);
  auto& tag = known.at(code);
  if (tag == 0) tag = look_up_tag(one);
  return tag;
}

std::string_view take_character(std::string_view& text) {
  const auto [form, size] = first_character(text);
  const auto one = form == character::valid ? text.substr(0, size) : replacement_character;
  text.remove_prefix(size);
  return one;
}

/// `\C` is any byte, here a tag.
std::string tagged_character(const pattern_token& token) {
  const auto& classes = token.ascii_classes;
  const auto& others = token.other_members;
  if (classes.empty()) return fmt::format(R"(\C{}\C)", token.text == "\\C" ? "(?s:.)" : token.text);
  if (others.empty()) return token.text + R"((?s:.)\C)";
  return token.is_negated ? fmt::format(R"([^{}][^{}]\C)", classes, others)
                          : fmt::format(R"([{}](?s:.)\C|\C[{}]\C)", classes, others);
}

}  // namespace

bool has_ascii_classes(const std::vector<pattern_token>& tokens) {
  return std::any_of(tokens.begin(), tokens.end(), [](const pattern_token& token) {
    return token.kind == pattern_token::word_boundary || !token.ascii_classes.empty();
  });
}

std::string loose_pattern(const std::vector<pattern_token>& tokens) {
  std::string pattern;
  for (const auto& token : tokens) {
    if (token.kind == pattern_token::word_boundary) {
      pattern += "(?:)";
    } else if (!token.ascii_classes.empty()) {
      pattern += fmt::format(R"((?:{}|(?-i:[^\x00-\x7f])))", token.text);
    } else {
      pattern += token.text;
    }
  }
  return pattern;
}

std::string tagged_pattern(const std::vector<pattern_token>& tokens) {
  std::string pattern = R"((?:\C(?s:.)\C)*?()";
  for (const auto& token : tokens) {
    pattern += token.kind == pattern_token::character
                   ? fmt::format("(?:{})", tagged_character(token))
                   : token.text;
  }
  return pattern + ')';
}

std::string tagged(std::string_view text) {
  std::string result;
  result.reserve(3 * text.size());
  while (!text.empty()) {
    const auto one = take_character(text);
    const char tag = tag_of(one);
    result += tag;
    result += one;
    result += tag;
  }
  return result;
}

std::size_t untagged_size(std::string_view text, std::size_t tagged_bytes) {
  auto rest = text;
  for (std::size_t passed = 0; passed < tagged_bytes;) passed += take_character(rest).size() + 2;
  return text.size() - rest.size();
}

}  // namespace bulkhead::files

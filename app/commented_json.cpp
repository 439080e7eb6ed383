#include "app/commented_json.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

namespace bulkhead::cli::commented_json {
namespace {

constexpr const char* white_space = " \t\r\n";
constexpr auto none = std::string::npos;

std::size_t end_of_string(std::string_view text, std::size_t quote) {
  auto at = quote + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2U : 1U;
  return std::min(at + 1, text.size());
}

std::string without_comments(std::string_view text) {
  std::string kept{text};
  for (std::size_t at = 0; (at = text.find_first_of("\"/", at)) != none;) {
    const auto start = text.substr(at, 2);
    if (start == "//" || (start == "/*" && text.find("*/", at + 2) != none)) {
      const auto end = start == "//" ? text.find('\n', at) : text.find("*/", at + 2) + 2;
      for (; at < std::min(end, text.size()); ++at) kept[at] = text[at] == '\n' ? '\n' : ' ';
    } else {
      at = text[at] == '"' ? end_of_string(text, at) : at + 1;
    }
  }
  return kept;
}

std::size_t end_of_value(const std::string& text, std::size_t at) {
  for (int depth = 0;;) {
    at = text.find_first_of("\"{}[],", at);
    if (depth == 0 && (text.at(at) == ',' || text[at] == '}'))
      return text.find_last_not_of(white_space, at - 1) + 1;
    if (text.at(at) == '{' || text[at] == '[') ++depth;
    if (text[at] == '}' || text[at] == ']') --depth;
    at = text[at] == '"' ? end_of_string(text, at) : at + 1;
  }
}

struct member_span {
  std::size_t start;
  std::size_t value;
  std::size_t end;
};

/// In the object that opens at `brace`. Of several, the last counts.
std::optional<member_span> find_member(const std::string& text, std::size_t brace,
                                       const std::string& key) {
  std::optional<member_span> found;
  for (auto at = brace + 1; text.at(at = text.find_first_of("\"}", at)) == '"';) {
    const auto key_end = end_of_string(text, at);
    const auto value = text.find_first_not_of(white_space, text.find(':', key_end) + 1);
    const member_span each{at, value, end_of_value(text, value)};
    if (json::parse(text.substr(at, key_end - at)) == key) found = each;
    at = each.end;
  }
  return found;
}

/// That of the first member, if it has a line of its own.
std::string step_of_indent(const std::string& bare) {
  const auto first = bare.find_first_not_of(white_space, bare.find('{') + 1);
  const auto before = bare.find_last_not_of(" \t", first - 1);
  const bool is_indented = bare[before] == '\n' && before + 1 < first;
  return is_indented ? bare.substr(before + 1, first - before - 1) : "  ";
}

/// As it is to stand on the line of that offset.
std::string laid_out(const entry_fields& value, const std::string& text, const std::string& bare,
                     std::size_t offset) {
  const auto step = step_of_indent(bare);
  const auto line = text.rfind('\n', offset) + 1;
  return boost::replace_all_copy(value.dump(static_cast<int>(step.size()), step.front()), "\n",
                                 (text.find("\r\n") == none ? "\n" : "\r\n") +
                                     text.substr(line, text.find_first_not_of(" \t", line) - line));
}

}  // namespace

std::string plain(std::string_view text) {
  auto kept = without_comments(text);
  for (std::size_t at = 0; (at = kept.find_first_of("\",", at)) != none;) {
    const auto next = kept.find_first_not_of(white_space, at + 1);
    if (kept[at] == ',' && next != none && (kept[next] == '}' || kept[next] == ']')) kept[at] = ' ';
    at = kept[at] == '"' ? end_of_string(kept, at) : at + 1;
  }
  return kept;
}

std::string without(std::string text, const key_path& keys) {
  const auto bare = without_comments(text);
  member_span span{.value = bare.find('{')};
  for (const auto& key : keys) span = find_member(bare, span.value, key).value();
  const auto before = bare.find_last_not_of(white_space, span.start - 1);
  const auto after = bare.find_first_not_of(white_space, span.end);
  if (bare[after] == ',') text.erase(after, 1);
  // Its line goes too, unless a comment would then swallow what follows.
  auto start = text.find_last_not_of(white_space, span.start - 1) + 1;
  if (start != before + 1 && text[span.end] != '\r' && text[span.end] != '\n') start = span.start;
  text.erase(start, span.end - start);
  if (bare[after] != ',' && bare[before] == ',') text.erase(before, 1);
  return text;
}

std::string with(std::string text, const key_path& keys, entry_fields value) {
  const auto bare = without_comments(text);
  auto brace = bare.find('{');
  std::size_t depth = 0;
  while (const auto inner = find_member(bare, brace, keys[depth])) {
    if (++depth == keys.size())
      return text.replace(inner->value, inner->end - inner->value,
                          laid_out(value, text, bare, inner->start));
    brace = inner->value;
  }
  for (auto index = keys.size(); index-- > depth;)
    value = entry_fields{{keys[index], std::move(value)}};
  auto added = laid_out(value, text, bare, brace);
  added = added.substr(1, added.size() - 2);
  const bool is_first = bare[bare.find_first_not_of(white_space, brace + 1)] == '}';
  if (!is_first) added = added.substr(0, added.find_last_not_of(white_space) + 1) + ',';
  const auto gap = is_first ? text.find_first_not_of(white_space, brace + 1) - brace - 1 : 0;
  return text.replace(brace + 1, gap, added);
}

}  // namespace bulkhead::cli::commented_json

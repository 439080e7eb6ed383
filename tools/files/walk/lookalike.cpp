#include "tools/files/walk/lookalike.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <cstring>
#include <filesystem>
#include <vector>

#include "base/draft.hpp"
#include "base/utf8.hpp"

namespace bulkhead::files {
namespace {

using code_point = utf8proc_int32_t;

/// A byte that is not UTF-8 counts as the Latin-1 letter that it most often is.
code_point code_of(std::string_view character) {
  code_point code = 0;
  const auto size = ::utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(character.data()),
                                       std::ssize(character), &code);
  return size > 0 ? code : static_cast<unsigned char>(character.front());
}

std::string_view take_character(std::string_view& text) {
  const auto [form, size] = first_character(text);
  const auto taken = text.substr(0, form == character::valid ? size : 1);
  text.remove_prefix(taken.size());
  return taken;
}

bool is_white_space(code_point code) {
  const auto kind = ::utf8proc_category(code);
  return (code >= '\t' && code <= '\r') || kind == UTF8PROC_CATEGORY_ZS ||
         kind == UTF8PROC_CATEGORY_ZL || kind == UTF8PROC_CATEGORY_ZP;
}

/// Appends what can be seen of one character.
void add_outline(std::string& outline, std::string_view character) {
  // Cyrillic and Greek letters, and double quotes. utf8proc knows the dashes and single quotes.
  constexpr std::u32string_view twins = U"аеорсухіАВЕКМНОРСТХοΑΒΕΚΜΝΟΡΤΧ“”";
  constexpr std::string_view plain = "aeopcyxiABEKMHOPCTXoABEKMNOPTX\"\"";
  static_assert(twins.size() == plain.size());
  constexpr auto options = static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT |
                                                          UTF8PROC_IGNORE | UTF8PROC_LUMP);
  if (const auto byte = static_cast<unsigned char>(character.front()); byte < 0x80) {
    if (byte > ' ' && byte != 0x7F) outline += character;
    return;
  }
  std::array<code_point, 18> parts{};  // The longest decomposition in Unicode.
  const auto count = ::utf8proc_decompose_char(code_of(character), parts.data(), std::ssize(parts),
                                               options, nullptr);
  for (std::size_t index = 0; index < parts.size() && std::cmp_less(index, count); ++index) {
    auto code = parts.at(index);
    if (is_white_space(code) || ::utf8proc_category(code) == UTF8PROC_CATEGORY_CC) continue;
    if (const auto twin = twins.find(static_cast<char32_t>(code)); twin < twins.size())
      code = static_cast<unsigned char>(plain[twin]);
    std::array<utf8proc_uint8_t, max_character_bytes> bytes{};
    outline.append(bytes.begin(), bytes.begin() + ::utf8proc_encode_char(code, bytes.data()));
  }
}

std::string outline_of(std::string_view text) {
  std::string outline;
  while (!text.empty()) add_outline(outline, take_character(text));
  return outline;
}

/// Removes the characters at the start that cannot be seen, and returns them.
std::string_view take_unseen(std::string_view& text) {
  const auto whole = text;
  for (auto rest = text; !rest.empty() && outline_of(take_character(rest)).empty();) text = rest;
  return whole.substr(0, whole.size() - text.size());
}

std::string_view last_character(std::string_view text) {
  return text.substr(boundary_at_or_before(text, text.size() - 1));
}

std::string_view name_of(code_point code) {
  constexpr std::array<std::pair<code_point, std::string_view>, 15> names{
      {{'\t', "tab"},
       {'\n', "line break"},
       {'\r', "carriage return"},
       {' ', "space"},
       {0xA0, "no-break space"},
       {0xAD, "soft hyphen"},
       {0x2009, "thin space"},
       {0x200B, "zero-width space"},
       {0x200C, "zero-width non-joiner"},
       {0x200D, "zero-width joiner"},
       {0x200E, "left-to-right mark"},
       {0x200F, "right-to-left mark"},
       {0x202F, "narrow no-break space"},
       {0x3000, "ideographic space"},
       {0xFEFF, "byte order mark"}}};
  for (const auto& [known, name] : names) {
    if (known == code) return name;
  }
  if (is_white_space(code)) return "a kind of space";
  return ::utf8proc_get_property(code)->combining_class > 0 ? "combining accent" : "";
}

std::string in_words(std::string_view text) {
  constexpr std::size_t max_named = 4;
  std::vector<std::string> named;
  while (!text.empty() && named.size() < max_named) {
    const auto one = take_character(text);
    std::size_t count = 1;
    for (; text.starts_with(one); ++count) text.remove_prefix(one.size());
    auto name = name_of(code_of(one));
    if (name.empty()) name = outline_of(one).empty() ? "invisible" : one;
    named.push_back((count > 1 ? fmt::format("{} times ", count) : "") +
                    (is_utf8(one) ? fmt::format("U+{:04X} ({})", code_of(one), name)
                                  : fmt::format("the byte 0x{:02X} (not UTF-8)", code_of(one))));
  }
  if (named.empty()) return "nothing";
  return fmt::format("{}{}", fmt::join(named, ", "), text.empty() ? "" : ", ...");
}

std::string without_white_space(std::string_view text) {
  std::string rest;
  while (!text.empty()) {
    if (const auto one = take_character(text); !is_white_space(code_of(one))) rest += one;
  }
  return rest;
}

/// A part of `text`, with as much of the unseen around it as `wanted` has around itself.
std::string_view with_margins(std::string_view text, std::size_t begin, std::size_t end,
                              std::string_view wanted) {
  const auto fits = [](std::string_view character, std::string_view margin) {
    return outline_of(character).empty() &&
           (character != "\n" || margin.find('\n') != std::string_view::npos);
  };
  const auto before = take_unseen(wanted);
  for (auto rest = before; !rest.empty() && begin > 0; take_character(rest)) {
    const auto one = last_character(text.substr(0, begin));
    if (!fits(one, before)) break;
    begin -= one.size();
  }
  auto seen = wanted;
  while (!seen.empty() && outline_of(last_character(seen)).empty())
    seen.remove_suffix(last_character(seen).size());
  const auto after = wanted.substr(seen.size());
  for (auto rest = after; !rest.empty() && end < text.size(); take_character(rest)) {
    auto following = text.substr(end);
    const auto one = take_character(following);
    if (!fits(one, after)) break;
    end += one.size();
  }
  return text.substr(begin, end - begin);
}

}  // namespace

std::string_view find_lookalike(std::string_view text, std::string_view wanted) {
  const auto outline = outline_of(text);
  const auto sought = outline_of(wanted);
  const auto* found = static_cast<const char*>(
      ::memmem(outline.data(), outline.size(), sought.data(), sought.size()));
  if (sought.empty() || found == nullptr) return {};

  const auto first = static_cast<std::size_t>(found - outline.data());
  std::string passed;
  std::size_t begin = 0;
  auto rest = text;
  while (passed.size() < first + sought.size()) {
    if (passed.size() <= first) begin = text.size() - rest.size();
    add_outline(passed, take_character(rest));
  }
  // An "e" is not taken for an "é": that can be seen.
  const auto part = text.substr(begin, text.size() - rest.size() - begin);
  if (outline_of(part) != sought) return {};
  return with_margins(text, begin, begin + part.size(), wanted);
}

std::string unseen_difference::told(std::string_view given_in, std::string_view found_in) const {
  const auto has_accent = [](const std::string& words) {
    return words.find("combining") != std::string::npos;
  };
  return fmt::format("Where {} has {}, {} has {}{}.", given_in, given, found_in, found,
                     has_accent(given) != has_accent(found)
                         ? ": the same letter in another Unicode normalization form (NFC and NFD)"
                         : "");
}

std::optional<unseen_difference> difference_between(std::string_view given,
                                                    std::string_view found) {
  const bool is_only_white_space = without_white_space(given) == without_white_space(found);
  while (!given.empty() || !found.empty()) {
    const auto given_gap = take_unseen(given);
    const auto found_gap = take_unseen(found);
    if (given_gap != found_gap) {
      const auto differing = std::ranges::mismatch(given_gap, found_gap).in1;
      const auto same =
          given_gap.substr(0, static_cast<std::size_t>(differing - given_gap.begin()));
      const auto shared_lines = same.rfind('\n') + 1;
      return unseen_difference{in_words(given_gap.substr(shared_lines)),
                               in_words(found_gap.substr(shared_lines)), is_only_white_space};
    }
    // The fewest characters on each side that look the same.
    std::string given_part;
    std::string found_part;
    std::string given_outline;
    std::string found_outline;
    do {
      const bool given_lags = given_outline.size() <= found_outline.size();
      auto& rest = given_lags ? given : found;
      if (rest.empty()) return std::nullopt;
      const auto one = take_character(rest);
      (given_lags ? given_part : found_part) += one;
      add_outline(given_lags ? given_outline : found_outline, one);
    } while (given_outline.size() != found_outline.size());
    if (given_part != found_part)
      return unseen_difference{in_words(given_part), in_words(found_part)};
  }
  return std::nullopt;
}

std::string lookalike_entry(const os::rooted_path& missing, const os::patience& caller) {
  const auto& root = missing.root;
  std::string_view path = missing.path;
  while (!path.empty() && !root.status(std::string{os::folder_of(path)}))
    path = os::folder_of(path);
  const std::string parent{os::folder_of(path)};
  const auto wanted = os::name_in_folder(path);
  const auto folder = root.try_open(parent, O_RDONLY | O_DIRECTORY);
  if (!folder) return {};

  const auto sought = outline_of(wanted);
  std::error_code unreadable;
  for (std::filesystem::directory_iterator each{os::path_of(folder.get()), unreadable}, end;
       each != end && !caller.stop.stop_requested() && steady_clock::now() < caller.deadline;
       each.increment(unreadable)) {
    const auto name = each->path().filename().native();
    const auto outline = outline_of(name);
    if (name == wanted || !boost::iequals(outline, sought)) continue;
    const auto entry = os::joined(parent, name);
    if (root.is_private(entry)) continue;
    const auto shown = in_quotes(root.shown(entry));
    const auto difference = outline == sought ? difference_between(wanted, name) : std::nullopt;
    if (!difference) return fmt::format("There is {}, which differs in letter case.", shown);
    return fmt::format("There is {}, which looks the same. {}", shown,
                       difference->told("the name given", "that one"));
  }
  return {};
}

}  // namespace bulkhead::files

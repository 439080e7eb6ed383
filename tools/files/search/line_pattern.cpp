#include "tools/files/search/line_pattern.hpp"

#include <fmt/core.h>
#include <re2/filtered_re2.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/failure.hpp"
#include "base/lines.hpp"
#include "base/regex.hpp"
#include "base/utf8.hpp"
#include "tools/files/search/unicode_classes.hpp"

namespace bulkhead::files {
namespace {

using re2::RE2;

constexpr auto npos = std::string_view::npos;
constexpr int min_atom_bytes = 3;
constexpr std::size_t max_atoms = 64;
constexpr std::size_t max_needles = 8;  // Each is a pass over the text.

constexpr std::size_t max_written_out_length = 5000;
constexpr std::size_t steps_at_once = std::size_t{1} << 24;  // One path, over one byte.
constexpr std::size_t min_characters_at_once = std::size_t{4} << 10;
constexpr std::size_t min_bytes_at_once = std::size_t{16} << 10;
constexpr std::size_t max_bytes_at_once = std::size_t{1} << 20;
constexpr std::size_t instructions_per_step = 16;  // A class such as \pL has a thousand.

std::size_t affordable_characters(const RE2& expression, std::size_t length) {
  const auto instructions = static_cast<std::size_t>(expression.ProgramSize());
  const auto steps_per_byte = 1 + std::max(length, instructions / instructions_per_step);
  const auto least = std::max(min_characters_at_once, length + length / 2);
  return std::clamp(steps_at_once / steps_per_byte, least, max_bytes_at_once);
}

std::optional<span> first_match(const RE2& expression, std::string_view text, span part) {
  re2::StringPiece found;
  if (!expression.Match(piece_of(text), part.begin, part.end, RE2::UNANCHORED, &found, 1))
    return std::nullopt;
  const auto begin = static_cast<std::size_t>(found.data() - text.data());
  return span{begin, begin + found.size()};
}

bool holds_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [&](auto part) { return text.find(part) != npos; });
}

/// Few and long strings, in lower case, of which every match holds one. Empty if there are none.
std::vector<std::string> required_atoms(const RE2& expression) {
  re2::FilteredRE2 filter{min_atom_bytes};
  std::vector<std::string> atoms;
  int id = 0;
  if (filter.Add(expression.pattern(), expression.options(), &id) != RE2::NoError) return {};
  filter.Compile(&atoms);
  if (atoms.size() > max_atoms) return {};

  std::vector<int> spared;
  const auto can_match_on_spared = [&] {
    std::vector<int> potential;
    filter.AllPotentials(spared, &potential);
    return !potential.empty();
  };
  if (can_match_on_spared()) return {};
  std::multimap<std::size_t, int> shortest_first;
  for (int index = 0; const auto& atom : atoms) shortest_first.emplace(atom.size(), index++);
  std::vector<std::string> required;
  for (const auto& [size, index] : shortest_first) {
    spared.push_back(index);
    if (!can_match_on_spared()) continue;
    spared.pop_back();
    required.push_back(atoms[static_cast<std::size_t>(index)]);
  }
  return required;
}

/// Needles fold ASCII alone. In Unicode, k and s have a third case: the Kelvin sign and the long s.
std::string longest_plain_run(std::string_view atom, bool may_fold) {
  std::string_view longest;
  for (std::size_t start = 0, at = 0; at <= atom.size(); ++at) {
    const auto byte = static_cast<unsigned char>(at < atom.size() ? atom[at] : '\0');
    if (byte > 0 && byte < 0x80 && !(may_fold && (byte == 'k' || byte == 's'))) continue;
    if (at - start > longest.size()) longest = atom.substr(start, at - start);
    start = at + 1;
  }
  return std::string{longest};
}

std::vector<needle> needles_for(const RE2& expression, std::string_view written) {
  const bool may_fold = !expression.options().case_sensitive() ||
                        holds_any(written, {"(?", "\\x{", "\u212A", "\u017F"});
  std::vector<needle> needles;
  for (const auto& atom : required_atoms(expression)) {
    auto run = longest_plain_run(atom, may_fold);
    if (run.size() < 2 || needles.size() == max_needles) return {};
    needles.emplace_back(std::move(run));
  }
  return needles;
}

std::string remedy_for(std::string_view pattern, std::string_view argument) {
  const bool is_file_search = argument == "pattern";  // Only that has `glob` and `literal`.
  if (is_file_search && (pattern.starts_with("*.") || pattern.starts_with("**/")))
    return "To find files by name, pass it as `glob` instead";
  return fmt::format(
      "{} punctuation with \\ to match it as it is. RE2 has no lookaround or backreferences",
      is_file_search ? "Set `literal`, or escape" : "Escape");
}

}  // namespace

line_pattern::line_pattern(const std::string& pattern, pattern_options options,
                           std::string_view argument) {
  const auto refuse = [&](std::string_view problem) {
    throw failure{error_class::invalid_argument, fmt::format("`{}` {}.", argument, problem)};
  };
  if (pattern.find('\n') != npos)
    refuse("holds a line break, but it is matched one line at a time");
  RE2::Options flags{RE2::Quiet};
  flags.set_never_nl(true);
  flags.set_never_capture(true);
  flags.set_case_sensitive(!options.ignore_case);
  const auto source = options.literal ? RE2::QuoteMeta(pattern) : pattern;
  expression_ = std::make_unique<RE2>("(?m)" + source, flags);
  if (!expression_->ok()) {
    refuse(fmt::format("is not valid RE2 ({}). {}",
                       printable(abbreviated(RE2{source, flags}.error(), 200)),
                       remedy_for(pattern, argument)));
  }

  const auto tokens = tokens_of(source);
  longest_match_ = written_out_length(tokens);
  if (longest_match_ > max_written_out_length) {
    refuse(
        fmt::format("has {} characters once its repeats are written out, and the limit is {}. "
                    "Use * or + in place of a count",
                    longest_match_, max_written_out_length));
  }
  if (has_ascii_classes(tokens)) {
    loose_ = std::make_unique<RE2>("(?m)" + loose_pattern(tokens), flags);
    flags.set_never_capture(false);
    tagged_ = std::make_unique<RE2>("(?m)" + tagged_pattern(tokens), flags);
    if (!loose_->ok() || !tagged_->ok()) refuse("is too large. Use * or + in place of a count");
  }
  needles_ = needles_for(loose_ ? *loose_ : *expression_, source);
  characters_at_once_ = affordable_characters(*expression_, longest_match_);
  bytes_at_once_ = std::max(
      {characters_at_once_, min_bytes_at_once, (max_character_bytes + 1) * longest_match_});
  plain_text_ = longest_plain_text(tokens);
  ignores_case_ = options.ignore_case || source.starts_with("(?i)");
  needs_line_feeds_ = !holds_any(source, {"\\r"}) &&
                      std::any_of(tokens.begin(), tokens.end(), [](const auto& each) {
                        return each.text == "^" || each.text == "$";
                      });
  has_endless_repeat_ =
      std::any_of(tokens.begin(), tokens.end(), [](const auto& each) { return each.is_endless; });
  is_ascii_ = first_non_ascii(source) == npos;
  has_line_end_anchor_ = holds_any(source, {"$"});
  has_text_anchor_ = holds_any(source, {"\\A", "\\z", "-m"});
}

line_pattern::~line_pattern() = default;

std::optional<span> line_pattern::find(std::string_view line, span part) const {
  if (needs_tags(line)) return find_by_tags(line, part);
  return first_match(*expression_, line, part);
}

bool line_pattern::needs_tags(std::string_view text) const {
  return tagged_ && first_non_ascii(text) != npos;
}

bool line_pattern::matches(std::string_view line) const {
  if (!needs_tags(line)) return RE2::PartialMatch(piece_of(line), *expression_);
  if (!RE2::PartialMatch(piece_of(line), *loose_)) return false;
  const auto text = tagged(line);
  return tagged_->Match(text, 0, text.size(), RE2::ANCHOR_START, nullptr, 0);
}

std::optional<span> line_pattern::find_by_tags(std::string_view line, span part) const {
  if (!loose_->Match(piece_of(line), part.begin, part.end, RE2::UNANCHORED, nullptr, 0))
    return std::nullopt;
  const auto begin = part.begin == 0 ? 0 : boundary_at_or_after(line, part.begin);
  if (begin > part.end) return std::nullopt;
  const auto inside = line.substr(begin, part.end - begin);
  const auto context_bytes = std::min(begin, max_character_bytes);

  auto text = tagged(line.substr(begin - context_bytes, context_bytes));
  const auto from = text.size();
  text += tagged(inside);
  const auto to = text.size();
  text += tagged(line.substr(part.end, max_character_bytes));
  std::array<re2::StringPiece, 2> groups;
  if (!tagged_->Match(text, from, to, RE2::ANCHOR_START, groups.data(), 2)) return std::nullopt;
  const auto skipped = static_cast<std::size_t>(groups[1].data() - text.data()) - from;
  return span{begin + untagged_size(inside, skipped),
              begin + untagged_size(inside, skipped + groups[1].size())};
}

line_pattern::scan::scan(const line_pattern& pattern, std::string_view lines)
    : pattern_(pattern),
      lines_(lines),
      // In these cases the expression would not find, in the whole text, what it finds in a line.
      line_by_line_(pattern.has_text_anchor_ ||
                    (pattern.has_line_end_anchor_ && lines.find('\r') != npos)) {
  for (const auto& each : pattern.needles_) needle_places_.push_back(each.find_in(lines, 0));
  if (needle_places_.empty())
    sieve_ = (pattern.needs_tags(lines) ? pattern.loose_ : pattern.expression_).get();
}

std::optional<span> line_pattern::scan::next(std::size_t from) {
  while (from < lines_.size()) {
    const auto candidate = next_candidate(from);
    if (candidate == npos || (candidate == lines_.size() && lines_.ends_with('\n'))) break;
    const span whole{line_start(lines_, candidate), next_line_start(lines_, candidate)};
    const auto line = without_line_end(lines_.substr(whole.begin, whole.end - whole.begin));
    if (pattern_.matches(line)) return whole;
    from = whole.end;
  }
  return std::nullopt;
}

std::size_t line_pattern::scan::next_candidate(std::size_t from) {
  if (needle_places_.empty()) {
    if (line_by_line_) return from;
    return first_match(*sieve_, lines_, {from, lines_.size()}).value_or(span{npos, npos}).begin;
  }
  for (std::size_t index = 0; auto& place : needle_places_) {
    if (place < from) place = pattern_.needles_[index].find_in(lines_, from);
    ++index;
  }
  return *std::min_element(needle_places_.begin(), needle_places_.end());
}

}  // namespace bulkhead::files

#include "tools/files/line_pattern.hpp"

#include <fmt/core.h>
#include <re2/filtered_re2.h>

#include <map>

#include "messages/failure.hpp"
#include "messages/regex.hpp"
#include "messages/utf8.hpp"
#include "tools/files/lines.hpp"

namespace bulkhead::files {
namespace {

using re2::RE2;

constexpr auto npos = std::string_view::npos;
constexpr int min_atom_bytes = 3;
constexpr std::size_t max_atoms = 64;
constexpr std::size_t max_needles = 8;  // Each is a pass over the text.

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
  needles_ = needles_for(*expression_, source);
  has_line_end_anchor_ = holds_any(source, {"$"});
  has_text_anchor_ = holds_any(source, {"\\A", "\\z", "-m"});
}

line_pattern::~line_pattern() = default;

std::optional<span> line_pattern::find(std::string_view line, span part) const {
  re2::StringPiece found;
  if (!expression_->Match(piece_of(line), part.begin, part.end, RE2::UNANCHORED, &found, 1))
    return std::nullopt;
  const auto begin = static_cast<std::size_t>(found.data() - line.data());
  return span{begin, begin + found.size()};
}

line_pattern::scan::scan(const line_pattern& pattern, std::string_view lines)
    : pattern_(pattern),
      lines_(lines),
      // In these cases the expression would not find, in the whole text, what it finds in a line.
      line_by_line_(pattern.has_text_anchor_ ||
                    (pattern.has_line_end_anchor_ && lines.find('\r') != npos)) {
  for (const auto& each : pattern.needles_) needle_places_.push_back(each.find_in(lines, 0));
}

std::optional<span> line_pattern::scan::next(std::size_t from) {
  while (from < lines_.size()) {
    const auto candidate = next_candidate(from);
    if (candidate == npos || (candidate == lines_.size() && lines_.ends_with('\n'))) break;
    const span whole{line_start(lines_, candidate), next_line_start(lines_, candidate)};
    const auto line = without_line_end(lines_.substr(whole.begin, whole.end - whole.begin));
    if (RE2::PartialMatch(piece_of(line), *pattern_.expression_)) return whole;
    from = whole.end;
  }
  return std::nullopt;
}

std::size_t line_pattern::scan::next_candidate(std::size_t from) {
  if (needle_places_.empty()) {
    if (line_by_line_) return from;
    return pattern_.find(lines_, {from, lines_.size()}).value_or(span{npos, npos}).begin;
  }
  for (std::size_t index = 0; auto& place : needle_places_) {
    if (place < from) place = pattern_.needles_[index].find_in(lines_, from);
    ++index;
  }
  return *std::min_element(needle_places_.begin(), needle_places_.end());
}

}  // namespace bulkhead::files

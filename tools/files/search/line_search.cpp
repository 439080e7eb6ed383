#include "tools/files/search/line_search.hpp"

#include "base/lines.hpp"
#include "base/output_view.hpp"
#include "base/utf8.hpp"

namespace bulkhead::files {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t shown_line_bytes = 300;
constexpr std::size_t shown_before_match = 100;
constexpr std::string_view ellipsis = "...";

/// A line may itself be cut at either end.
std::string excerpt_of(std::string_view line, std::size_t position, bool has_start, bool has_end) {
  const auto latest = line.size() - std::min(line.size(), shown_line_bytes);
  const auto wanted = std::min(position - std::min(position, shown_before_match), latest);
  const auto start = wanted > 0 || !has_start ? boundary_at_or_after(line, wanted) : 0;
  const auto end = boundary_at_or_before(line, wanted + shown_line_bytes);
  std::string text{start > 0 || !has_start ? ellipsis : ""};
  text += view_start(line.substr(start, end - start), {view_style::raw, npos}).text;
  return text.append(end < line.size() || !has_end ? ellipsis : "");
}

bool looks_like_utf8(std::string_view start) {
  const auto first = first_non_ascii(start);
  return first == npos || first_character(start.substr(first)).form != character::invalid;
}

/// Where the next part of a long line begins, so that a match across the seam is whole in it.
std::size_t start_of_overlap(std::string_view part, std::size_t longest_match) {
  auto start = part.size();
  const auto characters = longest_match + 2 * max_character_bytes;  // With what decides `\b`.
  for (std::size_t count = 0; count < characters && start > part.size() / 8; ++count)
    start = boundary_at_or_before(part, start - 1);
  start = boundary_at_or_before(part, std::min(start, part.size() - part.size() / 16));
  return std::max(start, first_character(part).size);
}

}  // namespace

std::string excerpt(std::string_view line, std::size_t position) {
  return excerpt_of(line, position, true, true);
}

std::size_t match::text_bytes() const {
  auto bytes = text.size();
  for (const auto& line : before) bytes += line.size();
  for (const auto& line : after) bytes += line.size();
  return bytes;
}

line_search::line_search(const line_pattern& pattern, const options& chosen,
                         const allowance& limits)
    : pattern_(pattern),
      options_(chosen),
      limits_(limits),
      text_(options_.secrets, std::min(chosen.block_bytes, pattern.bytes_at_once()),
            pattern.characters_at_once()),
      near_misses_(pattern) {}

text_matches line_search::run(const reader& read, text_position from) {
  found_ = {};
  at_ = from;
  found_bytes_ = after_wanted_ = 0;
  before_.clear();
  at_.offset = text_.open(read, from.offset);
  if (options_.skips_binary && text_.is_binary()) return {.is_binary = true};
  if (from.offset == 0) note_doubts(text_.block());
  for (;; text_.load(read, at_.offset)) {
    const auto block = text_.block();
    const bool is_last = text_.is_last();
    if (!found_.near_miss) found_.near_miss = near_misses_.find(block, at_.line);
    const auto last_end = is_last ? block.size() - 1 : block.rfind('\n');
    if (at_.within != text_position::line_start || (last_end == npos && !is_last)) {
      search_long_line(read, block, is_last);
      if (is_last && block.find('\n') == npos) break;
    } else {
      search_lines(block.substr(0, last_end + 1), is_last);
      if (is_last) break;
    }
    if (has_enough() || (limits_.is_out_of_time() && rest_after(from))) break;
  }
  return std::move(found_);
}

void line_search::note_doubts(std::string_view start) {
  found_.is_other_encoding = !pattern_.is_ascii() && !looks_like_utf8(start);
  found_.ends_lines_in_cr = pattern_.needs_line_feeds() && take_line(start).find('\r') != npos;
}

void line_search::search_lines(std::string_view lines, bool is_last) {
  line_pattern::scan matching{pattern_, lines};
  std::size_t done = 0;
  while (const auto whole = matching.next(done)) {
    pass_over(lines.substr(done, whole->begin - done));
    const auto ended = lines.substr(whole->begin, whole->end - whole->begin);
    const auto line = without_line_end(ended);
    const auto position =
        line.size() > shown_line_bytes ? pattern_.find(line, {0, line.size()}).value().begin : 0;
    match found{at_.line, at_.offset, excerpt(line, position)};
    for (auto& earlier : before_) found.before.push_back(std::move(earlier.text));
    before_.clear();
    advance(ended);
    add(std::move(found));
    if (has_enough()) return;
    after_wanted_ = options_.context;
    done = whole->end;
  }
  // Most files have no match and fit one block, and their lines need never be counted.
  if (!is_last || after_wanted_ > 0) pass_over(lines.substr(done));
}

void line_search::search_long_line(const reader& read, std::string_view part, bool is_last) {
  before_.clear();
  after_wanted_ = 0;
  const bool is_first = at_.within == text_position::line_start;
  const bool ends_here = is_last || part.find('\n') != npos;
  part = part.substr(0, next_line_start(part, 0));
  const auto line = ends_here ? without_line_end(part) : part;

  // A character at either side is left to the neighbouring part, so no anchor holds at a seam.
  const span searched{
      is_first || line.empty() ? 0 : first_character(line).size,
      ends_here ? line.size() : boundary_at_or_before(line, line.size() - max_character_bytes)};
  const auto place =
      at_.within == text_position::in_reported_line ? std::nullopt : pattern_.find(line, searched);
  const auto start = at_;
  if (ends_here) {
    if (!place && at_.within == text_position::in_long_line && pattern_.has_endless_repeat())
      found_.split_line = at_.line;
    advance(part);
    at_.within = text_position::line_start;
  } else {
    const auto passed = text_.past_leading_mark(start_of_overlap(part, pattern_.longest_match()));
    at_.offset += text_.stored_bytes(part.substr(0, passed));
    if (is_first) at_.within = text_position::in_long_line;
    if (place) at_.within = text_position::in_reported_line;
  }
  if (!place) return;
  const auto offset = start.offset + text_.stored_bytes(line.substr(0, place->begin));
  add({start.line, start.offset, excerpt_at(read, offset)});
}

std::string line_search::excerpt_at(const reader& read, std::uint64_t offset) const {
  constexpr auto reach = max_character_bytes * (shown_line_bytes + max_character_bytes);
  const auto back = std::min<std::uint64_t>(offset, reach);
  const auto before = text_.text_at(read, offset - back, back);
  const auto after = text_.text_at(read, offset, reach);
  const auto start = line_start(before, before.size());
  std::string line{without_bom(std::string_view{before}.substr(start))};
  const auto position = line.size();
  std::string_view rest = after;
  line += take_line(rest);
  char more = 0;
  return excerpt_of(line, position, start > 0 || back == offset,
                    after.find('\n') != npos || read(offset + reach, {&more, 1}) == 0);
}

void line_search::pass_over(std::string_view lines) {
  for (; after_wanted_ > 0 && !lines.empty(); --after_wanted_) {
    advance(lines.substr(0, next_line_start(lines, 0)));
    auto& last = found_.matches.back();
    last.after.push_back(excerpt(take_line(lines), 0));
    found_bytes_ += last.after.back().size();
    last.next = at_;
  }
  auto kept = lines.size();
  for (std::size_t count = 0; count < options_.context && kept > 0; ++count)
    kept = line_start(lines, kept - 1);
  advance(lines.substr(0, kept));
  for (auto rest = lines.substr(kept); !rest.empty();) {
    const auto ended = rest.substr(0, next_line_start(rest, 0));
    before_.push_back({at_.offset, excerpt(take_line(rest), 0)});
    if (before_.size() > options_.context) before_.pop_front();
    advance(ended);
  }
}

void line_search::advance(std::string_view lines) {
  at_.offset += text_.stored_bytes(lines);
  at_.line += count_line_ends(lines);
}

void line_search::add(match found) {
  near_misses_.give_up();  // They are told only of a search that finds nothing.
  if (options_.only_counts) return void(++found_.count);
  found.next = at_;
  found_bytes_ += found.text_bytes();
  found_.matches.push_back(std::move(found));
}

bool line_search::has_enough() const {
  const auto count = found_.matches.size();
  const auto& page = limits_.limits();
  return count > (options_.first_only ? 0 : page.results) ||
         (count > 1 && found_bytes_ > page.bytes);
}

bool line_search::rest_after(text_position from) {
  auto& matches = found_.matches;
  auto rest = at_;
  if (!before_.empty()) rest = {before_.front().offset, at_.line - before_.size()};
  if (!limits_.stop().stop_requested()) {  // Otherwise nobody will go on.
    if (after_wanted_ > 0) {               // The last match still lacks some of its context.
      if (matches.size() < 2) return false;
      matches.pop_back();
      rest = matches.back().next;
    }
    if (rest.offset <= from.offset) return false;
  }
  found_.unfinished = rest;
  return true;
}

}  // namespace bulkhead::files

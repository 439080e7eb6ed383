#include "tools/files/line_search.hpp"

#include "messages/output_view.hpp"
#include "messages/utf8.hpp"
#include "tools/files/lines.hpp"

namespace bulkhead::files {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t shown_line_bytes = 300;
constexpr std::size_t shown_before_match = 100;
constexpr std::string_view ellipsis = "...";

}  // namespace

std::string excerpt(std::string_view line, std::size_t position, bool lacks_start, bool lacks_end) {
  const auto latest = line.size() - std::min(line.size(), shown_line_bytes);
  const auto wanted = std::min(position - std::min(position, shown_before_match), latest);
  const auto start = wanted > 0 || lacks_start ? boundary_at_or_after(line, wanted) : 0;
  const auto end = boundary_at_or_before(line, wanted + shown_line_bytes);
  std::string text{start > 0 || lacks_start ? ellipsis : ""};
  text += view_start(line.substr(start, end - start), {view_style::raw, npos}).text;
  return text.append(end < line.size() || lacks_end ? ellipsis : "");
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
      buffer_(std::make_unique_for_overwrite<char[]>(chosen.block_bytes)) {}

text_matches line_search::run(const reader& read, text_position from) {
  found_ = {};
  at_ = from;
  found_bytes_ = after_wanted_ = 0;
  before_.clear();
  for (;;) {
    std::string_view block{buffer_.get(), read(at_.offset, {buffer_.get(), options_.block_bytes})};
    const bool is_last = block.size() < options_.block_bytes;
    if (at_.offset == 0) {
      if (options_.skips_binary && is_binary(block)) return {.is_binary = true};
      at_.offset = block.size() - without_bom(block).size();
      if (at_.offset > 0) continue;
    }
    const auto last_end = is_last ? block.size() - 1 : block.rfind('\n');
    if (at_.within != text_position::line_start || (last_end == npos && !is_last)) {
      search_long_line(block, is_last);
      if (is_last && block.find('\n') == npos) break;
    } else {
      search_lines(block.substr(0, last_end + 1), is_last);
      if (is_last) break;
    }
    if (has_enough()) break;
    if (!limits_.is_out_of_time()) continue;
    const auto rest = resting_place();
    if (!rest || rest->offset <= from.offset) continue;
    found_.unfinished = rest;
    break;
  }
  return std::move(found_);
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

void line_search::search_long_line(std::string_view part, bool is_last) {
  before_.clear();
  after_wanted_ = 0;
  const bool is_first = at_.within == text_position::line_start;
  const bool ends_here = is_last || part.find('\n') != npos;
  part = part.substr(0, next_line_start(part, 0));
  const auto line = ends_here ? without_line_end(part) : part;

  // A byte at either side is left to the neighbouring part, so that no anchor holds at a seam.
  const span searched{std::min<std::size_t>(is_first ? 0 : 1, line.size()),
                      line.size() - (ends_here ? 0 : 1)};
  const auto place =
      at_.within == text_position::in_reported_line ? std::nullopt : pattern_.find(line, searched);
  const auto start = at_;
  if (ends_here) {
    advance(part);
    at_.within = text_position::line_start;
  } else {
    at_.offset += part.size() - part.size() / 16;
    if (is_first) at_.within = text_position::in_long_line;
    if (place) at_.within = text_position::in_reported_line;
  }
  if (place) add({start.line, start.offset, excerpt(line, place->begin, !is_first, !ends_here)});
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
  for (auto rest = lines.substr(kept); !rest.empty();) {
    const auto offset = at_.offset + lines.size() - rest.size();
    before_.push_back({offset, excerpt(take_line(rest), 0)});
    if (before_.size() > options_.context) before_.pop_front();
  }
  advance(lines);
}

void line_search::advance(std::string_view lines) {
  at_.offset += lines.size();
  at_.line += count_line_ends(lines);
}

void line_search::add(match found) {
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

std::optional<text_position> line_search::resting_place() const {
  if (after_wanted_ > 0) return std::nullopt;
  if (before_.empty()) return at_;
  return text_position{before_.front().offset, at_.line - before_.size()};
}

}  // namespace bulkhead::files

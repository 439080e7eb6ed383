#include "tools/files/line_search.hpp"

#include "messages/output_view.hpp"
#include "messages/utf8.hpp"
#include "tools/files/lines.hpp"
#include "tools/files/unicode_classes.hpp"

namespace bulkhead::files {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t shown_line_bytes = 300;
constexpr std::size_t shown_before_match = 100;
constexpr std::string_view ellipsis = "...";

std::string masked(std::string_view line, span part, const os::secret_mask& secrets) {
  const auto from = part.begin - std::min(part.begin, secrets.longest());
  std::string text;
  auto done = part.begin;
  for (const auto& secret : secrets.find(line.substr(from, part.end + secrets.longest() - from))) {
    const span hidden{std::max(from + secret.offset, done),
                      std::min(from + secret.end(), part.end)};
    if (hidden.begin >= hidden.end) continue;
    text.append(line.substr(done, hidden.begin - done)).append(os::secret_mask::mark);
    done = hidden.end;
  }
  return text.append(line.substr(done, part.end - done));
}

bool has_utf16_mark(std::string_view start) {
  constexpr std::string_view utf32_mark{"\xFF\xFE\0\0", 4};
  return start.starts_with("\xFE\xFF") ||
         (start.starts_with("\xFF\xFE") && !start.starts_with(utf32_mark));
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
  return boundary_at_or_before(part, std::min(start, part.size() - part.size() / 16));
}

}  // namespace

std::string excerpt(std::string_view line, std::size_t position, const os::secret_mask& secrets) {
  const auto latest = line.size() - std::min(line.size(), shown_line_bytes);
  const auto wanted = std::min(position - std::min(position, shown_before_match), latest);
  const auto start = wanted > 0 ? boundary_at_or_after(line, wanted) : 0;
  const auto end = boundary_at_or_before(line, wanted + shown_line_bytes);
  std::string text{start > 0 ? ellipsis : ""};
  text += view_start(masked(line, {start, end}, secrets), {view_style::raw, npos}).text;
  return text.append(end < line.size() ? ellipsis : "");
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
      block_bytes_(std::min(chosen.block_bytes, pattern.bytes_at_once())),
      buffer_(std::make_unique_for_overwrite<char[]>(block_bytes_)) {}

text_matches line_search::run(const reader& read, text_position from) {
  found_ = {};
  at_ = from;
  found_bytes_ = after_wanted_ = 0;
  before_.clear();
  if (from.offset > 0)
    take_encoding_from({buffer_.get(), read(0, {buffer_.get(), max_character_bytes})});
  for (std::string decoded;;) {
    std::string_view block{buffer_.get(), read(at_.offset, {buffer_.get(), block_bytes_})};
    const bool is_last = block.size() < block_bytes_;
    if (at_.offset == 0) {
      at_.offset = take_encoding_from(block);
      if (!utf16_ && options_.skips_binary && is_binary(block)) return {.is_binary = true};
      if (at_.offset > 0) continue;
      found_.is_other_encoding = !pattern_.is_ascii() && !looks_like_utf8(block);
    }
    if (utf16_) block = decoded = utf16_->decode(block, npos, !is_last).text;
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

std::size_t line_search::take_encoding_from(std::string_view start) {
  utf16_.reset();
  if (has_utf16_mark(start)) return utf16_.emplace("utf-16", start).mark_bytes();
  return start.size() - without_bom(start).size();
}

std::size_t line_search::stored_bytes(std::string_view text) const {
  if (!utf16_) return text.size();
  std::size_t units = 0;
  for (const char each : text) {
    const auto byte = static_cast<unsigned char>(each);
    units += byte >= 0xF0 ? 2 : (byte & 0xC0U) == 0x80U ? 0 : 1;
  }
  return 2 * units;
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
    match found{at_.line, at_.offset, excerpt(line, position, options_.secrets)};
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
    at_.offset += stored_bytes(part.substr(0, start_of_overlap(part, pattern_.longest_match())));
    if (is_first) at_.within = text_position::in_long_line;
    if (place) at_.within = text_position::in_reported_line;
  }
  if (!place) return;
  const auto offset = start.offset + stored_bytes(line.substr(0, place->begin));
  add({start.line, start.offset, excerpt_at(read, offset)});
}

std::string line_search::excerpt_at(const reader& read, std::uint64_t offset) const {
  const auto text_at = [&](std::uint64_t from, std::size_t size) {
    std::string bytes(size, '\0');
    bytes.resize(read(from, bytes));
    return utf16_ ? utf16_->decode(bytes, npos, false).text : bytes;
  };
  const auto reach = 2 * (shown_line_bytes + options_.secrets.longest() + max_character_bytes);
  const auto back = std::min<std::uint64_t>(offset, reach);
  auto line = text_at(offset - back, back);
  line = without_bom(line.substr(line_start(line, line.size())));
  const auto position = line.size();
  const auto following = text_at(offset, reach);
  std::string_view rest = following;
  return excerpt(line.append(take_line(rest)), position, options_.secrets);
}

void line_search::pass_over(std::string_view lines) {
  for (; after_wanted_ > 0 && !lines.empty(); --after_wanted_) {
    advance(lines.substr(0, next_line_start(lines, 0)));
    auto& last = found_.matches.back();
    last.after.push_back(excerpt(take_line(lines), 0, options_.secrets));
    found_bytes_ += last.after.back().size();
    last.next = at_;
  }
  auto kept = lines.size();
  for (std::size_t count = 0; count < options_.context && kept > 0; ++count)
    kept = line_start(lines, kept - 1);
  advance(lines.substr(0, kept));
  for (auto rest = lines.substr(kept); !rest.empty();) {
    const auto ended = rest.substr(0, next_line_start(rest, 0));
    before_.push_back({at_.offset, excerpt(take_line(rest), 0, options_.secrets)});
    if (before_.size() > options_.context) before_.pop_front();
    advance(ended);
  }
}

void line_search::advance(std::string_view lines) {
  at_.offset += stored_bytes(lines);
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

#include "tools/jobs/logs/log_scan.hpp"

#include "base/lines.hpp"
#include "tools/files/search/line_search.hpp"

namespace bulkhead::logs {
namespace {

constexpr auto npos = std::string_view::npos;

/// A match that spans a starting point, or two parts of a long line, is found up to this length.
constexpr std::uint64_t look_back_bytes = 4096;
/// Each match in what was searched before takes a search of its own, and there may be thousands.
constexpr milliseconds old_text_patience{250};

std::optional<files::span> match_ending_after(const files::line_pattern& pattern,
                                              std::string_view line, std::size_t old_bytes) {
  const auto began = steady_clock::now();
  for (std::size_t from = 0; from <= line.size();) {
    const auto found = pattern.find(line, {from, line.size()});
    if (!found || old_bytes == 0 || found->end > old_bytes) return found;
    from = std::max(found->end, from + 1);
    if (elapsed_since(began) > old_text_patience) from = std::max(from, old_bytes);
  }
  return std::nullopt;
}

}  // namespace

std::vector<found_line> lines_around(const os::log_reader& log, const found_line& middle,
                                     std::size_t count, view_style style) {
  constexpr std::uint64_t reach = 16 * kib;
  const auto line_at = [&](std::uint64_t offset, std::string_view bytes) {
    return found_line{
        offset, offset + bytes.size(),
        files::excerpt(files::without_line_end(view_start(bytes, {style, npos}).text), 0)};
  };
  std::vector lines{middle};
  const auto back = std::min(middle.offset, reach);
  const auto earlier = log.read(middle.offset - back, back);
  std::string_view rest =
      earlier.offset + earlier.bytes.size() == middle.offset ? earlier.bytes : std::string_view{};
  while (lines.size() <= count && !rest.empty()) {
    const auto start = files::line_start(rest, rest.size() - 1);
    if (start == 0 && earlier.offset > 0) break;
    lines.insert(lines.begin(), line_at(earlier.offset + start, rest.substr(start)));
    rest = rest.substr(0, start);
  }
  const auto later = log.read(middle.end, reach);
  rest = later.offset == middle.end ? later.bytes : std::string_view{};
  for (; count > 0 && rest.find('\n') != npos;
       --count, rest.remove_prefix(files::next_line_start(rest, 0)))
    lines.push_back(line_at(lines.back().end, rest.substr(0, files::next_line_start(rest, 0))));
  return lines;
}

void block::find(const files::line_pattern& pattern,
                 const std::function<bool(found_line)>& visit) const {
  const auto shown = text();
  files::line_pattern::scan matching{pattern, shown};
  std::size_t in_text = 0;  // These two are at the start of the same line.
  std::size_t in_bytes = 0;
  for (auto whole = matching.next(0); whole; whole = matching.next(whole->end)) {
    const auto line =
        files::without_line_end(shown.substr(whole->begin, whole->end - whole->begin));
    const auto place = match_ending_after(pattern, line, whole->begin == 0 ? old_text_bytes : 0);
    if (!place) continue;
    for (auto lines = files::count_line_ends(shown.substr(in_text, whole->begin - in_text));
         lines > 0; --lines) {
      in_bytes = files::next_line_start(bytes, in_bytes);
    }
    in_text = whole->begin;
    if (!visit({offset + in_bytes, offset + files::next_line_start(bytes, in_bytes),
                files::excerpt(line, place->begin)})) {
      return;
    }
  }
}

std::optional<block> log_scan::next(const os::log_reader& log, const job& owner) {
  if (seen() >= std::max(log.end(), owner.output_bytes) &&
      (seen_ <= position_ || !owner.is_settled())) {
    return std::nullopt;
  }
  auto [offset, bytes] = log.read(position_, block_bytes_);
  if (bytes.empty()) {
    skip_to(std::max({position_, log.end(), owner.output_bytes}));
    return std::nullopt;
  }
  skip_to(offset);
  const bool is_full = bytes.size() == block_bytes_;
  const bool grows =
      !owner.is_settled() && offset + bytes.size() >= std::max(log.end(), owner.output_bytes);
  const auto last_line_end = bytes.rfind('\n');
  if (last_line_end != npos) bytes.resize(last_line_end + 1);
  const bool is_cut = last_line_end == npos && (is_full || grows);

  const auto old_bytes = looks_back_ ? start_of_line(log) : std::string{};
  block read{.offset = offset - old_bytes.size(), .is_unfinished = is_cut && !is_full};
  seen_ = offset + bytes.size();
  read.bytes = std::move(bytes.insert(0, old_bytes));
  if (!is_plain(read.bytes, style_)) {
    auto view = view_start(read.bytes, {style_, npos, is_cut});
    read.unlike_text = std::move(view.text);
    read.overwritten_bytes = view.overwritten_bytes;
  }
  // A line that has been redrawn since is all new.
  const auto old_text = view_start(old_bytes, {style_, npos, true}).text;
  if (read.text().starts_with(old_text)) read.old_text_bytes = old_text.size();
  if (!read.is_unfinished) {
    position_ = seen_;
    looks_back_ = is_cut;
  }
  return read;
}

std::string log_scan::start_of_line(const os::log_reader& log) const {
  const auto size = std::min(position_, look_back_bytes);
  const auto [offset, bytes] = log.read(position_ - size, size);
  if (offset > position_ || offset + bytes.size() < position_) return {};
  const auto before = std::string_view{bytes}.substr(0, position_ - offset);
  return std::string{before.substr(before.rfind('\n') + 1)};
}

void log_scan::skip_to(std::uint64_t offset) {
  missing_bytes_ += offset - position_;
  position_ = offset;
}

}  // namespace bulkhead::logs

#include "features/video/subtitles.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cmath>
#include <span>

#include "base/failure.hpp"
#include "base/utf8.hpp"

namespace bulkhead::video {
namespace {

using line_span = std::span<const std::string>;

const std::string time_pattern = R"((?:\d{1,4}:)?\d{1,3}:[0-5]?\d(?:[.,]\d{1,9})?)";

/// `text` matches `time_pattern`.
milliseconds time_from(const std::string& text) {
  const auto point = std::min(text.find_first_of(".,"), text.size());
  std::vector<std::string> units;
  boost::split(units, text.substr(0, point), [](char each) { return each == ':'; });
  std::int64_t seconds = 0;
  for (const auto& each : units) seconds = seconds * 60 + std::stoi(each);
  return milliseconds{
      seconds * 1000 +
      std::stoi((text + (point < text.size() ? "000" : ".000")).substr(point + 1, 3))};
}

std::vector<std::string> lines_of(std::string_view whole) {
  auto text = boost::replace_all_copy(std::string{whole}, "\r\n", "\n");
  boost::replace_all(text, byte_order_mark, "");  // Files that were joined have more than one.
  std::vector<std::string> lines;
  boost::split(lines, text, [](char each) { return each == '\n' || each == '\r'; });
  for (auto& each : lines) boost::trim(each, std::locale::classic());
  return lines;
}

/// Empty unless the line is meant for the times of a cue.
std::optional<segment> timing_in(const std::string& line, std::size_t number) {
  static const RE2 attempt{R"(-?\d+:[\d:.,;\s]*-+>\s*-?\d+:.*|\d+:[\d:.,]+\s*-->\s*\d*)"};
  static const RE2 timing{'(' + time_pattern + R"()\s*-->\s*()" + time_pattern + R"()(?:\s.*)?)"};
  if (!RE2::FullMatch(line, attempt)) return std::nullopt;
  std::string start;
  std::string end;
  if (RE2::FullMatch(line, timing, &start, &end))
    return segment{time_from(start), std::max(time_from(start), time_from(end))};
  throw failure{
      error_class::invalid_argument,
      fmt::format("Line {} of the subtitles, {}, is not of the form 00:01:02.500 --> 00:01:04.000.",
                  number, in_quotes(line))};
}

std::string without_markup(std::string text) {
  static const RE2 speaker{R"(<v(?:\.[\w.-]+)? +([^<>]+)>)"};
  static const RE2 line_break{R"((?i)<br ?/?>)"};
  static const RE2 tag{
      R"((?i)</?(?:[ibusvc]|font|lang|ruby|rt|span)(?:[. ][^<>]*)?>|<[\d:.]{5,}>|\{\\[^{}]*\}|&lrm;|&rlm;)"};
  RE2::GlobalReplace(&text, speaker, R"(\1: )");
  RE2::GlobalReplace(&text, line_break, "\n");
  RE2::GlobalReplace(&text, tag, "");
  for (const auto& [entity, meant] : {std::pair{"&lt;", "<"},
                                      {"&gt;", ">"},
                                      {"&nbsp;", " "},
                                      {"&quot;", "\""},
                                      {"&#39;", "'"},
                                      {"&amp;", "&"}})
    boost::replace_all(text, entity, meant);
  return boost::trim_copy(text, std::locale::classic());
}

void add_line(segment& into, const std::string& line) {
  if (!line.empty()) into.text.append(into.text.empty() ? "" : "\n").append(line);
}

bool is_number(const std::string& line) {
  return !line.empty() && line.find_first_not_of("0123456789") == std::string::npos;
}

/// `body` is all that lies between a cue's times and the next's. Blank lines do not end it, since
/// people leave them out and put them in.
void read_cue(segment& cue, line_span body, bool has_next, bool is_vtt) {
  const auto drop_blank_end = [&] {
    while (!body.empty() && body.back().empty()) body = body.first(body.size() - 1);
  };
  const bool touches_next = !body.empty() && !body.back().empty();
  drop_blank_end();
  // The next cue's number, or its name.
  if (has_next && !body.empty()) {
    const bool stands_apart = body.size() > 1 && body[body.size() - 2].empty();
    const bool is_all = std::all_of(body.begin(), body.end() - 1, std::mem_fn(&std::string::empty));
    if (is_vtt ? touches_next && stands_apart : is_number(body.back()) && (touches_next || !is_all))
      body = body.first(body.size() - 1);
  }
  static const RE2 other_block{R"((?:NOTE|STYLE|REGION|WEBVTT)(?:\s.*)?)"};
  bool is_in_other = false;
  for (bool follows_blank = false; const auto& line : body) {
    if (follows_blank) is_in_other = is_vtt && RE2::FullMatch(line, other_block);
    if (!is_in_other) add_line(cue, without_markup(line));
    follows_blank = line.empty();
  }
}

/// A line with a time starts a segment, which lasts until its second time or the next. Otherwise a
/// paragraph does.
std::vector<segment> read_plain_text(line_span lines) {
  static const RE2 timed{R"([\[(]?()" + time_pattern + R"()(?:\s*(?:-->|-|–)\s*()" + time_pattern +
                         R"())?(?:[\])]|\s|$)\s*(?:- )?(.*))"};
  std::vector<segment> segments(1);
  for (const auto& line : lines) {
    if (std::string time, end, rest; RE2::FullMatch(line, timed, &time, &end, &rest)) {
      const auto start = time_from(time);
      if (auto& last = segments.back(); last.start && last.start <= start && !last.end)
        last.end = start;
      segments.push_back({start, {}, rest});
      if (!end.empty()) segments.back().end = std::max(start, time_from(end));
    } else if (line.empty() && !segments.back().start && !segments.back().text.empty()) {
      segments.emplace_back();
    } else {
      add_line(segments.back(), line);
    }
  }
  return segments;
}

}  // namespace

std::vector<segment> parse_subtitles(std::string_view text) {
  const auto lines = lines_of(text);
  const auto first = std::find_if_not(lines.begin(), lines.end(), std::mem_fn(&std::string::empty));
  const bool is_vtt = first != lines.end() && boost::istarts_with(*first, "WEBVTT");
  std::vector<segment> segments;
  std::size_t body = 0;
  const auto end_cue = [&](std::size_t end) {
    if (!segments.empty())
      read_cue(segments.back(), line_span{lines}.subspan(body, end - body), end < lines.size(),
               is_vtt);
    body = end + 1;
  };
  for (std::size_t index = 0; index < lines.size(); ++index) {
    if (auto cue = timing_in(lines[index], index + 1)) {
      end_cue(index);
      segments.push_back(std::move(*cue));
    }
  }
  end_cue(lines.size());
  if (segments.empty() && !is_vtt) segments = read_plain_text(lines);
  std::erase_if(segments, [](const segment& each) { return each.text.empty(); });
  std::stable_sort(segments.begin(), segments.end(),
                   [](const segment& a, const segment& b) { return a.start < b.start; });
  return segments;
}

std::string clock_text(double seconds) {
  const auto count = std::llround(seconds * 1000);
  return fmt::format("{:02}:{:02}:{:02}.{:03}", count / 3'600'000, count / 60'000 % 60,
                     count / 1000 % 60, count % 1000);
}

}  // namespace bulkhead::video

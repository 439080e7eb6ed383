#include "tools/files/text/diff.hpp"

#include <fmt/core.h>

#include <dtl/dtl.hpp>

#include "base/lines.hpp"
#include "base/output_view.hpp"
#include "base/utf8.hpp"
#include "tools/files/search/line_pattern.hpp"

namespace bulkhead::files {
namespace {

constexpr std::size_t context_lines = 3;
constexpr std::size_t max_compared_lines = 1000;  // Comparing takes time by their square.
constexpr std::size_t shown_line_bytes = 2000;
constexpr std::size_t lead_in_bytes = 200;

/// Whole lines that changed, with their context.
struct region {
  span before;
  span after;
};

struct marked_line {
  char mark;
  std::string_view text;
  std::size_t shown_from = 0;
};

std::vector<region> changed_regions(std::string_view before, const edited_text& after) {
  std::vector<region> regions;
  kept_run previous{0, 0, 0};
  auto runs = after.kept;
  runs.push_back({before.size(), after.bytes.size(), 0});
  for (const auto& run : runs) {
    const auto [old_begin, new_begin] =
        std::pair{previous.before + previous.size, previous.after + previous.size};
    previous = run;
    if (old_begin == run.before && new_begin == run.after) continue;

    const auto covered = regions.empty() ? 0 : regions.back().before.end;
    auto begin = old_begin;
    for (std::size_t count = 0; count <= context_lines && begin > covered; ++count) {
      begin = line_start(before, count == 0 ? begin : begin - 1);
    }
    if (regions.empty() || begin > covered)
      regions.push_back({{begin, 0}, {new_begin - (old_begin - begin), 0}});
    // Looking no further than the next change keeps many changes in one long line from being slow.
    const auto unchanged = before.substr(run.before, run.size);
    std::size_t trailing = 0;
    for (std::size_t count = 0; count <= context_lines; ++count)
      trailing = next_line_start(unchanged, trailing);
    regions.back().before.end = run.before + trailing;
    regions.back().after.end = run.after + trailing;
  }
  return regions;
}

std::vector<std::string_view> lines_in(std::string_view text, span part) {
  std::vector<std::string_view> lines;
  for (auto at = part.begin; at < part.end && lines.size() <= max_compared_lines;
       at += lines.back().size()) {
    lines.push_back(text.substr(at, next_line_start(text, at) - at));
  }
  return lines;
}

/// A line too long to show whole is shown from just before its first change.
void focus_on_change(marked_line& before, marked_line& after) {
  if (std::max(before.text.size(), after.text.size()) <= shown_line_bytes) return;
  const auto same = static_cast<std::size_t>(std::ranges::mismatch(before.text, after.text).in1 -
                                             before.text.begin());
  before.shown_from = after.shown_from =
      boundary_at_or_after(before.text, same - std::min(same, lead_in_bytes));
}

std::vector<marked_line> compare(std::vector<std::string_view> before,
                                 std::vector<std::string_view> after) {
  // Among equal lines a change could slide to the very end, which patch takes for the file's end.
  std::vector<marked_line> common_end;
  for (; !before.empty() && !after.empty() && before.back() == after.back();
       before.pop_back(), after.pop_back()) {
    if (common_end.size() == context_lines) break;
    common_end.push_back({' ', before.back()});
  }
  dtl::Diff<std::string_view> comparison{before, after};
  comparison.compose();
  std::vector<marked_line> lines;
  for (const auto& [text, kind] : comparison.getSes().getSequence()) {
    lines.push_back({kind.type == dtl::SES_COMMON ? ' '
                     : kind.type == dtl::SES_ADD  ? '+'
                                                  : '-',
                     text});
  }
  lines.insert(lines.end(), common_end.rbegin(), common_end.rend());
  // Of a run of changed lines, the old ones come first.
  const auto is_common = [](const marked_line& line) { return line.mark == ' '; };
  for (auto run = lines.begin();
       (run = std::find_if_not(run, lines.end(), is_common)) != lines.end();) {
    const auto end = std::find_if(run, lines.end(), is_common);
    const auto added =
        std::stable_partition(run, end, [](const marked_line& line) { return line.mark == '-'; });
    for (auto next = added; run != added && next != end; ++run, ++next)
      focus_on_change(*run, *next);
    run = end;
  }
  return lines;
}

diff_text hunk_of(std::vector<marked_line> lines, std::uint64_t old_line, std::uint64_t new_line) {
  const auto is_changed = [](const marked_line& line) { return line.mark != ' '; };
  const auto spare = [&](auto first, auto last) {
    return std::max<std::ptrdiff_t>(
        std::find_if(first, last, is_changed) - first - std::ptrdiff_t{context_lines}, 0);
  };
  if (std::none_of(lines.begin(), lines.end(), is_changed)) return {};
  const auto leading = spare(lines.begin(), lines.end());
  lines = {lines.begin() + leading, lines.end() - spare(lines.rbegin(), lines.rend())};

  std::string body;
  std::uint64_t old_count = 0;
  std::uint64_t new_count = 0;
  bool is_cut = false;
  for (const auto& [mark, text, shown_from] : lines) {
    old_count += mark != '+' ? 1 : 0;
    new_count += mark != '-' ? 1 : 0;
    const bool is_ended = text.ends_with('\n');
    const auto shown = text.substr(0, text.size() - (is_ended ? 1 : 0)).substr(shown_from);
    is_cut = is_cut || shown_from > 0 || shown.size() > shown_line_bytes;
    body += fmt::format("{}{}{}", mark, shown_from > 0 ? "..." : "",
                        abbreviated(shown, shown_line_bytes));
    body += is_ended ? "\n" : "\n\\ No newline at end of file\n";
  }
  const auto range = [&](std::uint64_t line, std::uint64_t count) {
    return fmt::format("{},{}", line + static_cast<std::uint64_t>(leading) - (count == 0 ? 1 : 0),
                       count);
  };
  return {fmt::format("@@ -{} +{} @@\n{}", range(old_line, old_count), range(new_line, new_count),
                      body),
          is_cut};
}

}  // namespace

diff_text diff_of(std::string_view before, const edited_text& after, std::size_t max_bytes) {
  diff_text diff;
  std::uint64_t old_line = 1;
  std::uint64_t new_line = 1;
  region counted{};
  for (const auto& part : changed_regions(before, after)) {
    old_line += count_line_ends(
        before.substr(counted.before.begin, part.before.begin - counted.before.begin));
    new_line += count_line_ends(std::string_view{after.bytes}.substr(
        counted.after.begin, part.after.begin - counted.after.begin));
    counted = part;
    const auto old_lines = lines_in(before, part.before);
    const auto new_lines = lines_in(after.bytes, part.after);
    const auto hunk = hunk_of(compare(old_lines, new_lines), old_line, new_line);
    const bool is_too_long = std::max(old_lines.size(), new_lines.size()) > max_compared_lines;
    diff.text += hunk.text;
    diff.truncated = diff.truncated || hunk.truncated || is_too_long;
    if (is_too_long || diff.text.size() > max_bytes) break;
  }
  auto view = view_start(diff.text, {view_style::raw, max_bytes});
  if (view.consumed == diff.text.size()) return {std::move(view.text), diff.truncated};
  view.text.resize(line_start(view.text, view.text.size()));
  return {std::move(view.text), true};
}

}  // namespace bulkhead::files

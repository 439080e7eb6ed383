#include "tools/files/search/span_search.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>

#include "base/failure.hpp"
#include "base/lines.hpp"
#include "base/regex.hpp"
#include "base/utf8.hpp"
#include "tools/files/search/unicode_classes.hpp"

namespace bulkhead::files {
namespace {

constexpr std::size_t max_steps = std::size_t{1} << 27;
constexpr std::size_t largest_text_bytes = std::size_t{4} << 20;
constexpr std::size_t max_shown_lines = 40;

std::vector<std::string> excerpts_of(std::string_view lines, std::size_t most) {
  std::vector<std::string> shown;
  while (!lines.empty() && shown.size() < most) shown.push_back(excerpt(take_line(lines), 0));
  return shown;
}

std::string shown_lines(std::string_view lines) {
  std::string text;
  for (const auto& each : excerpts_of(lines, max_shown_lines)) text += each + '\n';
  text.pop_back();
  return count_line_ends(lines) > max_shown_lines ? text + " [the match goes on]" : text;
}

std::unique_ptr<RE2> compiled(const std::string& source, const RE2::Options& chosen) {
  auto expression = std::make_unique<RE2>("(?m)" + source, chosen);
  if (expression->ok()) return expression;
  throw failure{error_class::invalid_argument,
                "`pattern` is not a valid RE2 regex: " + printable(expression->error()) + '.'};
}

std::optional<span> group_of(const RE2& expression, std::size_t group, std::string_view text,
                             std::size_t from, RE2::Anchor anchor) {
  std::array<re2::StringPiece, 2> found;
  if (!expression.Match(piece_of(text), from, text.size(), anchor, found.data(),
                        static_cast<int>(group) + 1))
    return std::nullopt;
  const auto begin = static_cast<std::size_t>(found.at(group).data() - text.data());
  return span{begin, begin + found.at(group).size()};
}

}  // namespace

span_pattern::span_pattern(const std::string& pattern, pattern_options options) {
  RE2::Options chosen{RE2::Quiet};
  chosen.set_case_sensitive(!options.ignore_case);
  const auto written = boost::replace_all_copy(pattern, "\r\n", "\n");
  const auto source = options.literal ? RE2::QuoteMeta(written) : written;
  expression_ = compiled(source, chosen);
  if (const auto tokens = tokens_of(source); has_ascii_classes(tokens)) {
    loose_ = compiled(loose_pattern(tokens), chosen);
    tagged_ = compiled(tagged_pattern(tokens), chosen);
  }
}

span_pattern::~span_pattern() = default;

span_pattern::finder span_pattern::finder_in(std::string_view text) const {
  if (!tagged_ || first_non_ascii(text) == std::string_view::npos) {
    return [this, text](std::size_t from) {
      return group_of(*expression_, 0, text, from, RE2::UNANCHORED);
    };
  }
  return [this, text, with_tags = std::string{}, passed = std::size_t{0},
          tagged_from = std::size_t{0}](std::size_t from) mutable -> std::optional<span> {
    const auto earliest = group_of(*loose_, 0, text, from, RE2::UNANCHORED);
    if (!earliest) return std::nullopt;
    from = line_start(text, earliest->begin);
    if (with_tags.empty()) with_tags = tagged(text);
    tagged_from += tagged(text.substr(passed, from - passed)).size();
    passed = from;
    const auto found = group_of(*tagged_, 1, with_tags, tagged_from, RE2::ANCHOR_START);
    if (!found) return std::nullopt;
    return span{from + untagged_size(text.substr(from), found->begin - tagged_from),
                from + untagged_size(text.substr(from), found->end - tagged_from)};
  };
}

std::size_t span_pattern::max_text_bytes() const {
  return std::min(largest_text_bytes,
                  max_steps / static_cast<std::size_t>(expression_->ProgramSize()));
}

span_search::span_search(const span_pattern& pattern, const line_search::options& chosen,
                         const allowance& limits)
    : pattern_(pattern),
      options_(chosen),
      limits_(limits),
      text_(options_.secrets, pattern.max_text_bytes() + 1, SIZE_MAX) {}

text_matches span_search::run(const line_search::reader& read, text_position from) {
  text_.open(read, 0);
  if (text_.is_binary() || !text_.is_last())
    return {.is_binary = text_.is_binary(), .is_too_large = !text_.is_binary()};
  const auto plain = boost::replace_all_copy(std::string{text_.block()}, "\r\n", "\n");
  const std::string_view text = plain;
  const auto find = pattern_.finder_in(text);
  text_matches found;
  std::size_t done = 0;  // The start of that line.
  std::uint64_t line = 1;
  for (; line < from.line && done < text.size(); ++line) done = next_line_start(text, done);
  while (const auto place = done < text.size() ? find(done) : std::nullopt) {
    const auto begin = line_start(text, place->begin);
    const auto end = next_line_start(text, std::max(place->end, place->begin + 1) - 1);
    if (begin == text.size()) break;
    // No line is shown twice.
    auto between = count_line_ends(text.substr(done, begin - done));
    if (!found.matches.empty()) {
      auto& after = found.matches.back().after;
      after.resize(std::min<std::size_t>(after.size(), between));
      between -= after.size();
    }
    auto context = begin;
    for (std::size_t count = 0; count < std::min<std::size_t>(options_.context, between); ++count)
      context = line_start(text, context - 1);
    match next{.line = line + count_line_ends(text.substr(done, begin - done)),
               .text = shown_lines(text.substr(begin, end - begin)),
               .before = excerpts_of(text.substr(context, begin - context), options_.context),
               .after = excerpts_of(text.substr(end), options_.context)};
    line += count_line_ends(text.substr(done, end - done)) + (text[end - 1] == '\n' ? 0 : 1);
    done = end;
    next.next.line = line;
    next.next.offset = done;
    options_.only_counts ? void(++found.count) : found.matches.push_back(std::move(next));
    if (found.matches.size() > (options_.first_only ? 0 : limits_.limits().results)) break;
    if (limits_.is_out_of_time()) found.unfinished = {.line = line};
    if (found.unfinished) break;
  }
  return found;
}

}  // namespace bulkhead::files

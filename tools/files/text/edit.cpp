#include "tools/files/text/edit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/failure.hpp"
#include "base/lines.hpp"
#include "tools/files/search/line_pattern.hpp"
#include "tools/files/text/nearest_match.hpp"

namespace bulkhead::files {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t max_replacements = 100'000;
constexpr std::size_t listed_places = 10;
constexpr std::size_t max_explained_misses = 8;

/// In linear time, which `find` is not.
std::size_t find_bytes(std::string_view text, std::string_view wanted, std::size_t from) {
  const auto* found =
      ::memmem(text.data() + from, text.size() - from, wanted.data(), wanted.size());
  return found == nullptr ? npos
                          : static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

std::string with_line_ends(std::string_view text, std::string_view line_end) {
  std::string converted;
  converted.reserve(text.size());
  while (text.find('\n') != npos) converted.append(take_line(text)).append(line_end);
  return converted.append(text);
}

bool is_about_line_ends(const edit& change) {
  const auto old_text = with_line_ends(change.old_text, "\n");
  return old_text.find('\r') != npos || old_text == with_line_ends(change.new_text, "\n");
}

/// Stops counting past the limit. Unless `all`, a second place that overlaps the first counts too.
std::vector<span> places_of(std::string_view text, std::string_view wanted, bool all) {
  std::vector<span> places;
  for (std::size_t at = 0;
       places.size() <= max_replacements && (at = find_bytes(text, wanted, at)) != npos;) {
    places.push_back({at, at + wanted.size()});
    at += all || places.size() > 1 ? wanted.size() : 1;
  }
  return places;
}

std::vector<span> places_whatever_line_ends(std::string_view text, const edit& change) {
  const auto wanted = with_line_ends(change.old_text, "\n");
  if (text.find("\r\n") == npos) return places_of(text, wanted, change.all);
  auto places = places_of(with_line_ends(text, "\n"), wanted, change.all);
  for (const auto end : {&span::begin, &span::end}) {
    std::size_t real = 0;
    std::size_t plain = 0;
    for (auto& place : places) {
      for (; plain < place.*end; ++plain) real += text.substr(real).starts_with("\r\n") ? 2U : 1U;
      place.*end = real;
    }
  }
  return places;
}

failure ambiguity(std::string_view text, const std::vector<span>& places, std::string_view which,
                  std::string_view where) {
  std::vector<std::uint64_t> lines;
  for (std::size_t index = 0; index < std::min(places.size(), listed_places); ++index) {
    lines.push_back(1 + count_line_ends(text.substr(0, places[index].begin)));
  }
  return failure{
      error_class::conflict,
      fmt::format("{} occurs {}{} times, at lines {}{} of {}. Add surrounding text "
                  "to single one out, or set `all`.",
                  which, places.size() > max_replacements ? "at least " : "", places.size(),
                  fmt::join(lines, ", "), places.size() > lines.size() ? ", ..." : "", where)};
}

/// An edit that is sent twice finds its own result. Text that is all over the file proves nothing.
std::string sign_of_repeat(std::string_view text, const edit& change) {
  if (change.new_text.find_first_not_of(" \t\r\n") == npos) return {};
  const auto places = places_whatever_line_ends(text, {change.new_text, {}, change.all});
  if (places.empty() || (places.size() > 1 && !change.all)) return {};
  return fmt::format("`new` is at line {}, so the edit may have been made already. ",
                     1 + count_line_ends(text.substr(0, places.front().begin)));
}

/// The runs of `earlier` that `latest` kept too. `latest` starts from the text that `earlier` made.
std::vector<kept_run> still_kept(const std::vector<kept_run>& earlier,
                                 const std::vector<kept_run>& latest) {
  std::vector<kept_run> kept;
  for (auto a = earlier.begin(), b = latest.begin(); a != earlier.end() && b != latest.end();) {
    const auto begin = std::max(a->after, b->before);
    const auto end = std::min(a->after + a->size, b->before + b->size);
    if (begin < end)
      kept.push_back({a->before + begin - a->after, b->after + begin - b->before, end - begin});
    ++(end == a->after + a->size ? a : b);
  }
  return kept;
}

edited_text replace(std::string_view text, const std::vector<span>& places,
                    std::string_view new_text, bool adapts, std::size_t max_bytes) {
  const auto for_crlf = with_line_ends(new_text, "\r\n");
  edited_text result;
  std::size_t done = 0;
  const auto keep_until = [&](std::size_t end) {
    result.kept.push_back({done, result.bytes.size(), end - done});
    result.bytes += text.substr(done, end - done);
  };
  // The end of the line that an edit begins in decides, or for a last line the end before it.
  const auto last_feed = text.rfind('\n');
  auto feed = text.find('\n');
  for (const auto& place : places) {
    if (feed < place.begin && feed != last_feed)
      feed = std::min(text.find('\n', place.begin), last_feed);
    const bool is_crlf = adapts && feed != npos && feed > 0 && text[feed - 1] == '\r';
    keep_until(place.begin);
    result.bytes += is_crlf ? for_crlf : new_text;
    done = place.end;
    if (result.bytes.size() > max_bytes) break;
  }
  keep_until(text.size());
  return result;
}

}  // namespace

edited_text apply_edits(std::string_view text, const std::vector<edit>& edits,
                        std::size_t max_bytes, const os::patience& caller) {
  edited_text result{.kept = {{0, 0, text.size()}}};
  std::vector<failure> misses;
  for (const auto& change : edits) {
    caller.require_wanted();
    const auto which =
        change.number == 0 ? "`old`" : fmt::format("`old` of edit {}", change.number);
    const auto* where =
        result.replacements > 0 ? "the file as the edits before it leave it" : "the file";
    const bool is_exact = is_about_line_ends(change);
    const auto places = is_exact ? places_of(text, change.old_text, change.all)
                                 : places_whatever_line_ends(text, change);
    if (places.empty()) {
      const bool is_explained = misses.size() < max_explained_misses;
      misses.emplace_back(error_class::not_found,
                          fmt::format("{} is not in {}. {}", which, where,
                                      is_explained ? sign_of_repeat(text, change) +
                                                         nearest_match(text, change.old_text)
                                                   : ""));
    }
    if (places.size() > 1 && !change.all) misses.push_back(ambiguity(text, places, which, where));
    if (places.empty() || (places.size() > 1 && !change.all)) continue;

    // An edit that was typed with CR LF throughout means no more by it than one typed with LF.
    const bool is_typed_crlf = !is_exact && change.old_text.find("\r\n") != npos;
    const auto new_text = is_typed_crlf ? with_line_ends(change.new_text, "\n") : change.new_text;
    auto next = replace(text, places, new_text, !is_exact, max_bytes);
    result = {std::move(next.bytes), still_kept(result.kept, next.kept),
              result.replacements + places.size()};
    if (result.bytes.size() > max_bytes || result.replacements > max_replacements) {
      throw failure{error_class::invalid_argument,
                    fmt::format("Nothing was written: a call may make {} replacements and leave {} "
                                "bytes (files.max_edit_bytes).",
                                max_replacements, max_bytes)};
    }
    text = result.bytes;
  }
  if (misses.empty()) return result;
  std::string message = "Nothing was written: ";
  for (const auto& each : misses) message += (&each == misses.data() ? "" : "\n") + each.message;
  throw failure{misses.front().kind, std::move(message)};
}

}  // namespace bulkhead::files

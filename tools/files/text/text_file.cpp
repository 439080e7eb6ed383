#include "tools/files/text/text_file.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/failure.hpp"
#include "base/lines.hpp"
#include "base/utf8.hpp"
#include "tools/files/text/secret_window.hpp"

namespace bulkhead::files {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t seek_bytes = 65536;

}  // namespace

text_file::text_file(const os::rooted_path& place, const std::string& encoding)
    : shown_path_(place.shown()),
      file_(os::open_regular(place)),
      start_(os::read_at(file_.handle.get(), 0, sniffed_bytes)),
      is_binary_(encoding.empty() && files::is_binary(start_) && !has_wide_mark(start_)),
      decoder_(encoding, start_) {}

text_file::text_file(os::cached_file cached)
    : shown_path_(std::move(cached.path)),
      file_{{}, cached.status},
      start_(std::move(cached.bytes)),
      is_binary_(files::is_binary(start_) && !has_wide_mark(start_)),
      decoder_({}, start_) {}

std::optional<std::string> text_file::image_type() const {
  if (!is_binary_) return std::nullopt;
  if (start_.starts_with("\x89PNG\r\n\x1A\n")) return "image/png";
  if (start_.starts_with("\xFF\xD8\xFF")) return "image/jpeg";
  if (start_.starts_with("GIF87a") || start_.starts_with("GIF89a")) return "image/gif";
  if (start_.starts_with("RIFF") && start_.find("WEBP", 8) == 8) return "image/webp";
  return std::nullopt;
}

text_page text_file::read(const line_range& lines, const std::optional<cursor>& from,
                          std::size_t max_bytes, const allowance& left,
                          const os::secret_mask& secrets) const {
  if (is_binary_) {
    throw failure{
        error_class::invalid_argument,
        fmt::format("{} is a binary file of {} bytes. If it is text, as in utf-16le, give "
                    "fs_read its `encoding`.",
                    in_quotes(shown_path_), file_.size())};
  }
  auto place = from ? resume(*from, lines) : start_of(lines);
  const bool is_continued = from && place.lines_ahead + place.lines_back == 0;
  for (bool has_moved = false; place.lines_ahead + place.lines_back > 0; has_moved = true) {
    if (has_moved && left.is_out_of_time())
      return {.cut = cut{budget_kind::time, cursor_at(place)}};
    place.lines_ahead > 0 ? seek_ahead(place) : seek_back(place);
  }
  const auto begin = place.offset;
  auto page = read_page(place, lines, max_bytes);
  if (!secrets.empty()) hide_secrets(page, begin, place.offset, is_continued, secrets);
  return page;
}

text_file::position text_file::start_of(const line_range& lines) const {
  const auto distance = static_cast<std::uint64_t>(std::abs(lines.first));
  if (lines.first >= 0) {
    return {.offset = decoder_.mark_bytes(),
            .line = 1,
            .lines_ahead = std::max<std::uint64_t>(distance, 1) - 1,
            .lines_wanted = lines.count,
            .limit = lines.count};
  }
  // The last character is left out: if it ends a line, no other line follows it.
  const auto unit = decoder_.line_feed().size();
  const auto last = (std::max<std::uint64_t>(file_.size(), 1) - 1) / unit * unit;
  return {.offset = std::max<std::uint64_t>(last, decoder_.mark_bytes()),
          .lines_back = distance,
          .lines_wanted = lines.count,
          .limit = lines.count};
}

cursor text_file::cursor_at(const position& place) const {
  const auto size = std::min<std::uint64_t>(place.offset, fingerprinted_bytes);
  const auto& modified = file_.status.st_mtim;
  return {{place.offset, place.line, place.lines_ahead, place.lines_back, place.lines_wanted,
           place.limit, fingerprint(bytes_at(place.offset - size, size), file_.status.st_ino),
           file_.size(), static_cast<std::uint32_t>(modified.tv_sec ^ modified.tv_nsec)}};
}

text_file::position text_file::resume(const cursor& from, const line_range& lines) const {
  const auto& at = from.numbers;
  position place{at[0], at[1], at[2], at[3], at[4], at[5]};
  if (lines.count > 0 && lines.count != place.limit) place.lines_wanted = place.limit = lines.count;
  enum { print = 6, size, modified };
  const auto now = cursor_at(place).numbers;
  const bool is_untouched = now[size] == at[size] && now[modified] == at[modified];
  if (now[print] == at[print] && (is_untouched || now[size] > at[size])) return place;
  throw failure{
      error_class::conflict,
      fmt::format("{} has been changed since that cursor was given. Read it again{}.",
                  in_quotes(shown_path_),
                  place.line > 0 ? fmt::format("; the cursor was at line {}", place.line) : "")};
}

void text_file::seek_ahead(position& place) const {
  const auto bytes = bytes_at(place.offset, seek_bytes);
  const auto pass = [&](std::uint64_t lines) {
    place.line += lines;
    place.lines_ahead -= lines;
  };
  std::size_t passed = 0;
  if (const auto ends = count_line_ends(bytes);
      decoder_.line_feed() == "\n" && ends < place.lines_ahead) {
    pass(ends);
  } else {
    while (place.lines_ahead > 0 && (passed = line_end(bytes, passed)) != npos) pass(1);
  }
  place.offset += place.lines_ahead == 0 ? passed : bytes.size();
  if (bytes.size() < seek_bytes) place.lines_ahead = 0;
}

void text_file::seek_back(position& place) const {
  // Most tails are short, so the first block is too.
  const auto wanted = place.offset + sniffed_bytes > file_.size() ? sniffed_bytes : seek_bytes;
  const auto size = std::min<std::uint64_t>(place.offset - decoder_.mark_bytes(), wanted);
  place.offset -= size;
  const auto block = bytes_at(place.offset, size);
  for (std::string_view bytes = block; const auto end = last_line_end(bytes);) {
    if (--place.lines_back == 0) {
      place.offset += end;
      return;
    }
    bytes = bytes.substr(0, end - decoder_.line_feed().size());
  }
  if (place.offset > decoder_.mark_bytes()) return;
  place.lines_back = 0;
  place.line = 1;
}

text_page text_file::read_page(position& place, const line_range& lines,
                               std::size_t max_bytes) const {
  const auto asked = decoder_.bytes_for(max_bytes);
  const auto block = bytes_at(place.offset, asked);
  const bool holds_end = block.size() < asked;

  auto range_end = place.lines_wanted > 0 ? 0 : npos;
  for (auto count = place.lines_wanted; count > 0 && range_end != npos; --count)
    range_end = line_end(block, range_end);
  const auto bytes = std::string_view{block}.substr(0, range_end);
  auto view = decoder_.decode(bytes, max_bytes, !holds_end);
  if (const auto whole = last_line_end(bytes.substr(0, view.consumed));
      whole > 0 && (view.consumed < bytes.size() || !holds_end)) {
    view = decoder_.decode(bytes.substr(0, whole), std::string::npos, false);
  }

  text_page page{std::move(view.text), place.line};
  page.has_invalid_bytes =
      page.text.find(replacement_character) != npos && page.text != bytes.substr(0, view.consumed);
  const auto lines_read = count_line_ends(page.text);
  page.lines = lines_read + (page.text.empty() || page.text.ends_with('\n') ? 0 : 1);
  place.offset += view.consumed;
  if (holds_end && view.consumed == block.size()) return page;

  const bool ends_range = view.consumed == range_end;
  if (place.line > 0) place.line += lines_read;
  if (ends_range) {
    place.lines_wanted = place.limit = lines.count;
  } else if (place.lines_wanted > 0) {
    place.lines_wanted -= lines_read;
  }
  page.cut = {ends_range ? budget_kind::results : budget_kind::bytes, cursor_at(place)};
  return page;
}

void text_file::hide_secrets(text_page& page, std::uint64_t begin, std::uint64_t end,
                             bool is_continued, const os::secret_mask& secrets) const {
  const auto reach = decoder_.bytes_for(secrets.longest());
  const auto text_at = [&](std::uint64_t offset, std::size_t size) {
    return decoder_.decode(bytes_at(offset, size), npos, false).text;
  };
  const auto back = std::min<std::uint64_t>(begin, reach);
  const auto before = text_at(begin - back, back);
  const auto text = std::exchange(page.text, {});

  std::size_t done = 0;
  for (const auto& secret : secrets_within(before, text, text_at(end, reach), secrets)) {
    page.hides_secrets = true;
    page.text.append(text, done, secret.offset - done);
    // The page before has its mark, if it began there.
    if (!secret.began_earlier || !is_continued) page.text += os::secret_mask::mark;
    const auto ends =
        count_line_ends(std::string_view{text}.substr(secret.offset, secret.end() - secret.offset));
    page.hidden_line_ends.insert(page.hidden_line_ends.end(), ends, page.text.size());
    done = secret.end();
  }
  page.text.append(text, done);
}

std::size_t text_file::line_end(std::string_view bytes, std::size_t from) const {
  const auto& feed = decoder_.line_feed();
  auto at = bytes.find(feed, from);
  while (at != npos && at % feed.size() != 0) at = bytes.find(feed, at + 1);
  return at == npos ? npos : at + feed.size();
}

std::size_t text_file::last_line_end(std::string_view bytes) const {
  const auto& feed = decoder_.line_feed();
  auto at = bytes.rfind(feed);
  while (at != npos && at % feed.size() != 0) at = bytes.rfind(feed, at - 1);
  return at == npos ? 0 : at + feed.size();
}

std::string text_file::bytes_at(std::uint64_t offset, std::size_t size) const {
  const bool is_whole = !file_.handle || start_.size() < sniffed_bytes;
  if (is_whole) return start_.substr(std::min(offset, start_.size()), size);
  return os::read_at(file_.handle.get(), offset, size);
}

}  // namespace bulkhead::files

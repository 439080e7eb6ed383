#include "tools/files/text/stored_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/failure.hpp"
#include "base/lines.hpp"
#include "base/utf8.hpp"

namespace bulkhead::files {
namespace {

/// A file that may be written but not read has nothing to tell either.
std::string start_of(const os::rooted_path& place) try {
  return os::read_at(os::open_regular(place).handle.get(), 0, sniffed_bytes);
} catch (const std::system_error& error) {
  if (error.code().value() != ENOENT && error.code().value() != EACCES) throw;
  return {};
}

converter::step convert_all(std::string_view bytes, const std::string& from,
                            const std::string& to) {
  const converter way{from, to};
  auto done = way.convert(bytes);
  done.bytes += way.finish();
  return done;
}

/// ISO-2022-JP and its kin spell every character in ASCII's bytes, after an escape sequence.
bool has_shift_sequence(std::string_view bytes) {
  return bytes.find("\x1B$") != std::string_view::npos;
}

/// In Shift-JIS, Big5, GBK and the like, the byte after a high one can look like ASCII.
bool may_continue_character(std::string_view bytes, std::size_t at) {
  if (at == 0 || static_cast<unsigned char>(bytes[at - 1]) <= 0x80) return false;
  return (bytes[at] >= '0' && bytes[at] <= '9') || (bytes[at] >= '@' && bytes[at] <= '~');
}

}  // namespace

bool is_ascii(std::string_view text) {
  return first_non_ascii(text) == std::string_view::npos;
}

stored_text::stored_text(const os::rooted_path& place, const std::string& encoding,
                         std::size_t max_bytes)
    : place_(place),
      max_bytes_(max_bytes),
      start_(start_of(place)),
      is_named_(!encoding.empty()),
      encoding_(encoding, start_) {}

bool stored_text::is_binary() const {
  return encoding_.is_utf8() && files::is_binary(start_);
}

std::string stored_text::bytes() const {
  const auto file = os::open_regular(place_);
  if (file.size() > max_bytes_) {
    refuse(fmt::format("is {} bytes, above the limit of {} for an edit (files.max_edit_bytes).",
                       file.size(), max_bytes_));
  }
  return os::read_at(file.handle.get(), 0, file.size());
}

std::string stored_text::text_of(const std::string& bytes) const {
  if (encoding_.is_utf8()) return bytes;
  auto text = convert_all(bytes, encoding_.name(), "UTF-8");
  if (text.error != 0) {
    refuse(fmt::format("is not valid {} at byte {}. Give its real `encoding`.", encoding_.name(),
                       text.consumed));
  }
  // Some encodings have two ways to write a character.
  if (convert_all(text.bytes, "UTF-8", encoding_.name()).bytes != bytes) {
    refuse(fmt::format("has bytes that would change if it were read and written back as {}.",
                       encoding_.name()));
  }
  return std::move(text.bytes);
}

std::string stored_text::bytes_of(std::string text) const {
  if (encoding_.is_utf8()) return text;
  auto done = convert_all(text, "UTF-8", encoding_.name());
  if (done.error == 0) return std::move(done.bytes);
  const auto rest = std::string_view{text}.substr(done.consumed);
  refuse(
      fmt::format("cannot hold {}, which {} lacks. Leave it out, or write the whole file with "
                  "`encoding` utf-8.",
                  in_quotes(rest.substr(0, first_character(rest).size)), encoding_.name()));
}

void stored_text::require_fit(std::string_view text) const {
  require_named_encoding(text);
  if (!is_named_ || start_.empty()) return;
  const auto refuse_as = [&](std::string_view real) {
    refuse(fmt::format("is {}, so {} would mix encodings in it. Leave out `encoding`.", real,
                       encoding_.name()));
  };
  if (const text_encoding marked{{}, start_}; start_.starts_with(marked.mark())) {
    if (marked.name() != encoding_.name()) refuse_as(marked.name());
    return;
  }
  if (encoding_.is_utf8()) return;
  // ASCII is the same in nearly every encoding but the wide ones.
  const bool is_wide = has_wide_mark(encoding_.mark());
  if ((!is_wide && is_ascii(text)) || !holds_utf8()) return;
  if (is_wide || !is_ascii(sample())) refuse_as("UTF-8");
}

void stored_text::require_whole_characters(std::string_view text,
                                           const std::vector<kept_run>& kept) const {
  const bool is_known = is_named_ || start_.starts_with(encoding_.mark());
  if (is_known) return;
  const bool has_shifts = has_shift_sequence(text);
  if (!has_shifts && is_utf8(text)) return;
  std::size_t begin = 0;
  const auto check_up_to = [&](std::size_t end) {
    const auto replaced = text.substr(begin, end - begin);
    if (replaced.empty()) return;
    if (!has_shifts && is_ascii(replaced) && !may_continue_character(text, begin)) return;
    refuse(fmt::format(
        "is not UTF-8, and the match at line {} may be part of a character. Give the file's "
        "`encoding`, such as latin1, shift_jis or gbk, or give utf-8 to edit it all the same.",
        1 + count_line_ends(text.substr(0, begin))));
  };
  for (const auto& run : kept) {
    check_up_to(run.before);
    begin = run.before + run.size;
  }
  check_up_to(text.size());
}

std::string stored_text::appendix(std::string text) const {
  if (start_.empty()) return replacement(std::move(text));
  if (!is_named_ && is_binary()) {
    refuse(
        "has NUL bytes, as UTF-16 does. Give the file's `encoding`, such as utf-16le, or give "
        "utf-8 to append that all the same.");
  }
  require_fit(text);
  return bytes_of(std::move(text));
}

std::string stored_text::replacement(std::string text) const {
  require_named_encoding(text);
  const std::string mark{encoding_.mark()};
  const bool had_mark = !mark.empty() && start_.starts_with(mark);
  const bool was_wide_without_mark = files::is_binary(start_) && !has_wide_mark(start_);
  const bool needs_mark = had_mark || (encoding_.implies_mark() && !was_wide_without_mark);
  // A read leaves out one mark. Text that has one all the same brings the file's, or its second.
  const bool brings_mark = text.starts_with(byte_order_mark) && !start_.starts_with(mark + mark);
  if (needs_mark && !brings_mark) text.insert(0, byte_order_mark);
  return bytes_of(std::move(text));
}

bool stored_text::holds_utf8() const {
  if (files::is_binary(start_)) return false;
  const auto bytes = sample();
  return is_utf8(bytes) && !has_shift_sequence(bytes);
}

/// All of the file, or else its two ends, cut between characters.
std::string stored_text::sample() const {
  if (start_.size() < sniffed_bytes) return start_;
  const auto file = os::open_regular(place_);
  if (file.size() <= max_bytes_) return os::read_at(file.handle.get(), 0, file.size());
  const auto half = max_bytes_ / 2;
  auto head = os::read_at(file.handle.get(), 0, half + max_character_bytes);
  head.resize(boundary_at_or_before(head, half));
  const auto tail = os::read_at(file.handle.get(), file.size() - half, half);
  return head.append(tail, boundary_at_or_after(tail, 0));
}

void stored_text::require_named_encoding(std::string_view text) const {
  if (is_named_ || !encoding_.is_utf8() || is_ascii(text) || holds_utf8()) return;
  refuse(
      "is not UTF-8, and the new text is not plain ASCII. Give the file's `encoding`, such as "
      "latin1, windows-1252 or shift_jis, or give utf-8 to write that all the same.");
}

void stored_text::refuse(std::string_view cause) const {
  throw failure{error_class::invalid_argument,
                fmt::format("Nothing was written: {} {}", in_quotes(place_.shown()), cause)};
}

}  // namespace bulkhead::files

#include "base/output_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/control_sequence.hpp"
#include "base/utf8.hpp"

namespace bulkhead {
namespace {

constexpr char escape = '\x1b';
constexpr auto npos = std::string_view::npos;

/// The smallest piece of output that a cut must not divide.
struct token {
  enum { text, line_feed, carriage_return, backspace, erase_line, nothing } effect;
  std::size_t size;
  std::string_view shown = {};
  bool unfinished = false;  // More bytes could change what it is.
};

token token_of(control_sequence sequence, std::string_view bytes) {
  if (sequence.unfinished) return {token::nothing, sequence.size, {}, true};
  const auto body = bytes.substr(1, sequence.size - 1);
  if (body == "[G" || body == "[0G" || body == "[1G")
    return {token::carriage_return, sequence.size};
  const bool erases = body == "[K" || body == "[0K" || body == "[2K";
  return {erases ? token::erase_line : token::nothing, sequence.size};
}

token read_token(std::string_view bytes, view_style style) {
  const char byte = bytes.front();
  if (style == view_style::terminal) {
    if (byte == '\n') return {token::line_feed, 1, "\n"};
    if (byte == '\r') return {token::carriage_return, 1};
    if (byte == '\b') return {token::backspace, 1};
    if (const auto sequence = first_control_sequence(bytes); sequence.size > 0)
      return token_of(sequence, bytes);
  }
  const auto [form, size] = first_character(bytes);
  const bool readable = form == character::valid && byte != '\0';
  return {token::text, size, readable ? bytes.substr(0, size) : replacement_character,
          form == character::unfinished};
}

/// The ASCII at the start that is shown as it is. Most text is little else.
std::string_view plain_start(std::string_view bytes, view_style style) {
  constexpr std::size_t block = 256;  // A fixed count is what compilers vectorise.
  const signed char lowest = style == view_style::raw ? 1 : ' ';
  const auto is_special = [lowest](char byte) {
    return static_cast<unsigned char>((static_cast<signed char>(byte) < lowest ? 1 : 0) &
                                      (byte != '\n' ? 1 : 0) & (byte != '\t' ? 1 : 0));
  };
  // Between colours, or characters beyond ASCII, there is seldom enough for a block.
  const auto start = bytes.substr(0, 16);
  const char* at = std::find_if(start.begin(), start.end(), is_special);
  if (at != start.end()) return {bytes.begin(), at};
  for (; std::cmp_greater_equal(bytes.end() - at, block); at += block) {
    unsigned char any = 0;
    for (std::size_t each = 0; each < block; ++each) any |= is_special(at[each]);
    if (any != 0) break;
  }
  return {bytes.begin(), std::find_if(at, bytes.end(), is_special)};
}

/// The text so far, with a cursor that can go back over its last line.
class screen {
 public:
  std::size_t size_after(const token& next) const {
    return (replaces_line(next) ? line_start_ : text_.size()) + next.shown.size();
  }

  void apply(const token& next) {
    if (replaces_line(next)) erase_from(line_start_);
    if (next.effect == token::backspace && !returned_ && text_.size() > line_start_) {
      erase_from(boundary_at_or_before(text_, text_.size() - 1));
    }
    text_ += next.shown;
    if (const auto end = next.shown.rfind('\n'); end != npos)
      line_start_ = text_.size() - next.shown.size() + end + 1;
    returned_ = next.effect == token::carriage_return || (returned_ && next.shown.empty());
  }

  text_view take(std::size_t consumed) { return {std::move(text_), consumed, overwritten_}; }

 private:
  void erase_from(std::size_t position) {
    // Line editors blank a line before they redraw it, which loses nothing.
    if (text_.find_first_not_of(' ', position) != npos) overwritten_ += text_.size() - position;
    text_.resize(position);
  }

  bool replaces_line(const token& next) const {
    return returned_ && (next.effect == token::text || next.effect == token::erase_line);
  }

  std::string text_;
  std::size_t line_start_ = 0;
  std::size_t overwritten_ = 0;
  bool returned_ = false;  // The cursor is back at the start of the line.
};

/// The longest end of `bytes` whose text fits.
text_view view_end(std::string_view bytes, view_style style, std::size_t max_bytes) {
  for (auto size = std::min(bytes.size(), max_bytes);;) {
    const auto end = bytes.substr(clean_start(bytes, bytes.size() - size, size / 8));
    auto view = view_start(end, {style, std::numeric_limits<std::size_t>::max()});
    if (view.text.size() <= max_bytes) return view;
    size = end.size() * max_bytes / view.text.size();
  }
}

std::string omission_line(std::uint64_t bytes) {
  return fmt::format("[... {} bytes omitted ...]\n", bytes);
}

}  // namespace

text_view view_start(std::string_view bytes, view_options options) {
  screen shown;
  std::size_t consumed = 0;
  while (consumed < bytes.size()) {
    const auto room =
        options.max_bytes - std::min(options.max_bytes, shown.size_after({token::text, 0}));
    // After a CR, a line feed keeps the line that text would replace.
    const auto plain = bytes[consumed] == '\n'
                           ? std::string_view{}
                           : plain_start(bytes.substr(consumed, room), options.style);
    const auto next = plain.empty() ? read_token(bytes.substr(consumed), options.style)
                                    : token{token::text, plain.size(), plain};
    if (next.unfinished && options.more_follows) break;
    if (consumed > 0 && shown.size_after(next) > options.max_bytes) break;
    shown.apply(next);
    consumed += next.size;
  }
  return shown.take(consumed);
}

bool is_plain(std::string_view bytes, view_style style) {
  return plain_start(bytes, style).size() == bytes.size();
}

std::string overwritten_text(std::size_t bytes) {
  return fmt::format("{} bytes are left out, written over after a CR or a backspace", bytes);
}

std::size_t clean_start(std::string_view bytes, std::size_t position, std::size_t reach) {
  if (position == 0) return 0;
  if (const auto line_end = bytes.substr(position - 1, reach).find('\n'); line_end != npos)
    return position + line_end;
  if (const auto begin = bytes.rfind(escape, position - 1); begin != npos)
    position =
        std::max(position, begin + read_token(bytes.substr(begin), view_style::terminal).size);
  return boundary_at_or_after(bytes, position);
}

abridged_text view_ends(stream_ends stream, view_style style, std::size_t max_bytes) {
  if (stream.head.size() == stream.total_bytes) {
    auto whole = view_start(stream.head, {style, max_bytes});
    if (whole.consumed == stream.total_bytes && whole.text.size() <= max_bytes) {
      return {std::move(whole.text), 0, whole.overwritten_bytes};
    }
    stream.tail = stream.head;
  }
  const auto marker_bytes = omission_line(stream.total_bytes).size() + 1;
  if (max_bytes < 2 * marker_bytes) {  // Two ends with no marker between would read as one text.
    auto head = view_start(stream.head, {style, max_bytes, true});
    if (head.text.size() > max_bytes) head = {};
    return {std::move(head.text), stream.total_bytes - head.consumed, head.overwritten_bytes};
  }
  const auto share = (max_bytes - marker_bytes) / 2;
  auto start = stream.head.substr(0, share);
  if (const auto line_end = start.rfind('\n'); line_end != npos && line_end > share - share / 8) {
    start = start.substr(0, line_end + 1);
  }
  auto head = view_start(start, {style, share, true});
  if (head.text.size() > share) head = {};
  // Text can be longer or shorter than its bytes, so the ends of a short stream could meet.
  const auto apart = std::min(stream.tail.size(), stream.total_bytes - head.consumed - 1);
  const auto tail = view_end(stream.tail.substr(stream.tail.size() - apart), style, share);

  const auto omitted = stream.total_bytes - head.consumed - tail.consumed;
  head.text += (head.text.ends_with('\n') ? "" : "\n") + omission_line(omitted);
  return {head.text + tail.text, omitted, head.overwritten_bytes + tail.overwritten_bytes};
}

}  // namespace bulkhead

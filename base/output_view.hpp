#pragma once

/// Turns bytes into text for a model: valid UTF-8, within a budget, cut between characters.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace bulkhead {

enum class view_style {
  raw,       // Only NUL and invalid bytes change: they become U+FFFD.
  terminal,  // Also drops control sequences, and shows a redrawn line in its last state.
};

struct view_options {
  view_style style = view_style::terminal;
  std::size_t max_bytes = 0;  // Of text. One character is shown even if it alone is larger.
  bool more_follows = false;  // If so, a character or sequence that is cut off is not consumed.
};

struct text_view {
  std::string text;
  std::size_t consumed = 0;           // How many of the bytes the text stands for.
  std::size_t overwritten_bytes = 0;  // Text that a redrawn line or a backspace took away.
};

/// A view consumes something whenever it is given this many bytes.
inline constexpr std::size_t max_sequence_bytes = 4096;

text_view view_start(std::string_view bytes, view_options options);

/// If so, the bytes are their own view.
bool is_plain(std::string_view bytes, view_style style);

/// Words for a view's `overwritten_bytes`.
std::string overwritten_text(std::size_t bytes);

/// The place for a view to start in place of `position`: that of a line within `reach` bytes, or
/// else the first that is inside no character and no control sequence.
std::size_t clean_start(std::string_view bytes, std::size_t position, std::size_t reach);

/// The two ends of a stream. `head` and `tail` may overlap; a short stream is all in `head`.
struct stream_ends {
  std::string_view head;
  std::string_view tail;
  std::uint64_t total_bytes = 0;
};

struct abridged_text {
  std::string text;
  std::uint64_t omitted_bytes = 0;
  std::size_t overwritten_bytes = 0;
};

/// The whole stream if it fits; else its head, a line that counts what is missing, and its tail.
/// A budget too small for that line gets the head alone.
abridged_text view_ends(stream_ends stream, view_style style, std::size_t max_bytes);

}  // namespace bulkhead

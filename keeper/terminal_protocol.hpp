#pragma once

/// How a job's terminal is used. Its keeper listens on a socket in the job's folder, and takes one
/// request from each connection. It hangs up on one that it does not know.
///
///     input     ->    typed (or refused)
///     look      ->    view
///     resize    ->    view
///
/// The keeper leaves the screen to a `bulkhead-screen` of its own, which answers `look` and
/// `resize` in the same way. It also takes `output`, and gives the `answer` that a terminal would
/// type.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/record.hpp"
#include "messages/launch.hpp"

namespace bulkhead::os {

inline constexpr const char* screen_program = "bulkhead-screen";

/// The most that one `input` holds.
inline constexpr std::size_t max_input_bytes = std::size_t{64} * 1024;

struct terminal_input {
  std::string text;
  bool ends_input = false;
};

struct input_receipt {
  std::uint64_t output_bytes = 0;  // What the job had written before.
  bool is_echoed = false;          // By the terminal, or perhaps by a line editor.
};

enum class row_form {
  none,
  text,
  painted,  // With the escape sequences for colour and style, and no others.
};

/// Places count from 0.
struct screen_image {
  struct highlight {
    int row = 0;
    std::string text;
  };

  terminal_size size;
  std::vector<std::string> rows;      // Without the blanks at their ends, but for the cursor's.
  std::vector<highlight> highlights;  // With its colours swapped, as the choice in a menu is.
  int cursor_row = 0;
  int cursor_col = 0;
  bool shows_cursor = true;
  bool is_alternate = false;          // A full-screen program has it.
  bool has_application_keys = false;  // Arrows send ESC O, and not ESC [.
};

struct terminal_view {
  std::optional<screen_image> screen;  // Empty while its emulator does not run.
  bool is_partial = false;             // The screen lacks what was drawn before one that failed.
  std::uint64_t output_bytes = 0;      // What the job had written by then.
  int foreground_group = 0;
  bool has_reader = false;  // A process is blocked in a read of it.
  bool is_line_buffered = false;
  bool has_unread_input = false;
};

record to_record(const terminal_input& value);
record to_record(const input_receipt& value);
record to_record(const terminal_view& value);
record look_request(row_form form);
record resize_request(terminal_size size);

terminal_input read_input(const record& fields);
input_receipt read_receipt(const record& fields);
terminal_view read_view(const record& fields);
row_form read_form(const record& fields);
/// Within the limits, and the default where none is given.
terminal_size read_terminal_size(const record& fields);

}  // namespace bulkhead::os

#include "keeper/screen/program/emulator.hpp"

#include <unicode/utf8.h>

#include <array>
#include <utility>

namespace bulkhead::os {
namespace {

constexpr std::size_t max_answer_bytes = 4096;
constexpr std::size_t max_highlights = 8;

/// No control character, since a person's terminal may be given it.
void append_character(std::string& text, std::uint32_t code) {
  if (code < 0x20 || (code >= 0x7f && code < 0xa0) || U_IS_SURROGATE(code) || code > 0x10ffff)
    code = 0xfffd;
  std::array<std::uint8_t, U8_MAX_LENGTH> bytes{};
  std::size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, code);
  text.append(bytes.begin(), bytes.begin() + size);
}

std::string text_of(const VTermScreenCell& cell) {
  std::string text;
  for (const auto code : cell.chars) {
    if (code == 0) break;
    append_character(text, code);
  }
  return text.empty() ? " " : text;
}

std::string colour_code(const char* layer, const VTermColor& colour) {
  using std::to_string;
  if (VTERM_COLOR_IS_DEFAULT_FG(&colour) || VTERM_COLOR_IS_DEFAULT_BG(&colour)) return {};
  if (VTERM_COLOR_IS_INDEXED(&colour)) return layer + (";5;" + to_string(colour.indexed.idx));
  return layer + (";2;" + to_string(colour.rgb.red) + ';' + to_string(colour.rgb.green) + ';' +
                  to_string(colour.rgb.blue));
}

/// Empty for the plain one.
std::string style_of(const VTermScreenCell& cell) {
  const auto& has = cell.attrs;
  return std::string{has.bold != 0 ? ";1" : ""} + (has.italic != 0 ? ";3" : "") +
         (has.underline != 0 ? ";4" : "") + (has.reverse != 0 ? ";7" : "") +
         (has.strike != 0 ? ";9" : "") + colour_code(";38", cell.fg) + colour_code(";48", cell.bg);
}

void add_highlight(screen_image& image, int row, const std::string& text) {
  const auto first = text.find_first_not_of(' ');
  if (first == std::string::npos || image.highlights.size() == max_highlights) return;
  image.highlights.push_back({row, text.substr(first, text.find_last_not_of(' ') + 1 - first)});
}

}  // namespace

emulator::emulator(terminal_size size)
    : terminal_(vterm_new(size.rows, size.cols), vterm_free),
      screen_(vterm_obtain_screen(terminal_.get())) {
  static constexpr VTermScreenCallbacks callbacks{.settermprop = note_property};
  vterm_set_utf8(terminal_.get(), 1);
  vterm_output_set_callback(
      terminal_.get(),
      [](const char* bytes, std::size_t count, void* typed) {
        auto& answer = *static_cast<std::string*>(typed);
        if (answer.size() < max_answer_bytes) answer.append(bytes, count);
      },
      &typed_);
  vterm_screen_set_callbacks(screen_, &callbacks, this);
  vterm_screen_enable_altscreen(screen_, 1);
  vterm_screen_reset(screen_, 1);
}

int emulator::note_property(VTermProp property, VTermValue* value, void* self) {
  auto& noted = *static_cast<emulator*>(self);
  if (property == VTERM_PROP_CURSORVISIBLE) noted.shows_cursor_ = value->boolean != 0;
  if (property == VTERM_PROP_ALTSCREEN) noted.is_alternate_ = value->boolean != 0;
  return 1;
}

std::string emulator::show(std::string_view output) {
  vterm_input_write(terminal_.get(), output.data(), output.size());
  return std::exchange(typed_, {});
}

void emulator::resize(terminal_size size) {
  vterm_set_size(terminal_.get(), size.rows, size.cols);
}

screen_image emulator::image(row_form form) {
  VTermPos cursor{};
  vterm_state_get_cursorpos(vterm_obtain_state(terminal_.get()), &cursor);
  vterm_keyboard_key(terminal_.get(), VTERM_KEY_UP,
                     VTERM_MOD_NONE);  // It tells the mode no other way.
  screen_image image{.cursor_row = cursor.row,
                     .cursor_col = cursor.col,
                     .shows_cursor = shows_cursor_,
                     .is_alternate = is_alternate_,
                     .has_application_keys = std::exchange(typed_, {}) == "\x1bOA"};
  vterm_get_size(terminal_.get(), &image.size.rows, &image.size.cols);
  while (form != row_form::none && std::ssize(image.rows) < image.size.rows) add_row(image, form);
  return image;
}

void emulator::add_row(screen_image& image, row_form form) const {
  const auto row = static_cast<int>(image.rows.size());
  std::string text;
  std::string style;
  std::string highlighted;
  std::size_t shown_bytes = 0;
  VTermScreenCell cell{};
  for (int col = 0; col < image.size.cols; col += cell.width) {
    vterm_screen_get_cell(screen_, {row, col}, &cell);
    const auto glyph = text_of(cell);
    if (form == row_form::painted && style != style_of(cell))
      text += "\x1b[0" + (style = style_of(cell)) + 'm';
    text += glyph;
    if (glyph != " " || !style.empty() || (row == image.cursor_row && col < image.cursor_col))
      shown_bytes = text.size();
    const bool is_frame =
        cell.chars[0] >= 0x2500 && cell.chars[0] < 0x25a0;  // Box drawing and blocks.
    if (cell.attrs.reverse != 0 && !is_frame) {
      highlighted += glyph;
    } else if (!highlighted.empty()) {
      add_highlight(image, row, std::exchange(highlighted, {}));
    }
  }
  add_highlight(image, row, highlighted);
  image.rows.push_back(text.substr(0, shown_bytes));
}

}  // namespace bulkhead::os

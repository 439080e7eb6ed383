#pragma once

#include <vterm.h>

#include <memory>

#include "keeper/terminal_protocol.hpp"

namespace bulkhead::os {

/// A terminal's screen, by libvterm.
class emulator {
 public:
  explicit emulator(terminal_size size);
  emulator(const emulator&) = delete;
  emulator& operator=(const emulator&) = delete;

  /// Gives what the terminal types in answer.
  std::string show(std::string_view output);
  void resize(terminal_size size);
  screen_image image(row_form form);

 private:
  static int note_property(VTermProp property, VTermValue* value, void* self);
  void add_row(screen_image& image, row_form form) const;

  std::unique_ptr<VTerm, void (*)(VTerm*)> terminal_;
  VTermScreen* screen_;
  std::string typed_;
  bool shows_cursor_ = true;
  bool is_alternate_ = false;
};

}  // namespace bulkhead::os

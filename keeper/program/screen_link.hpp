#pragma once

#include "base/record_channel.hpp"
#include "keeper/terminal_protocol.hpp"

namespace bulkhead::os {

/// A terminal's emulator, which is a confined program since it parses whatever the job prints. If
/// that fails, the job goes on, and soon a new one starts with a blank screen.
class screen_link {
 public:
  /// It starts at once. Starting one takes a moment in which a job's orphans would not come to us.
  explicit screen_link(terminal_size size) : size_(size) { look(row_form::none); }

  /// Gives what a terminal would type in answer, as when it is asked where its cursor is.
  std::string show(std::string_view output);
  terminal_view look(row_form form);
  void resize(terminal_size size);

 private:
  void start();
  std::optional<record> ask(const record& request);

  terminal_size size_;
  record_channel emulator_;
  std::optional<steady_clock::time_point> failed_at_;
};

}  // namespace bulkhead::os

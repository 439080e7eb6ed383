#pragma once

#include <termios.h>

#include <cstddef>
#include <string>

#include "keeper/program/screen_link.hpp"

namespace bulkhead::os {

/// A job's pseudo-terminal, and what has been typed at it that it has yet to take.
/// It never waits for the job.
class terminal {
 public:
  /// A job that reads nothing is sent no more than this.
  static constexpr std::size_t max_backlog_bytes = 2 * max_input_bytes;

  /// `source` is a /dev/ptmx.
  terminal(const std::string& source, terminal_size size);

  /// The shell's end, and its name where `source` is /dev/ptmx.
  int shells_fd() const { return slave_.get(); }
  std::string name() const;
  /// What the job prints is read from this.
  descriptor open_output() const;

  /// False, with nothing typed, if the backlog has no room for it.
  bool type(const terminal_input& input);
  bool may_echo() const;

  /// Puts what the job has printed on the screen.
  void show(std::string_view output);
  terminal_view look(row_form form);
  void resize(terminal_size size);

  /// `feed` has work to do once this is writable. -1 if it has none.
  int fd_to_feed() const { return backlog_.empty() && !ends_input_ ? -1 : master_.get(); }
  void feed();

 private:
  termios mode() const;
  void set_window(terminal_size size) const;
  bool has_reader() const;
  bool write_next(const termios& now);
  std::size_t write(std::string_view bytes, const termios& now);

  descriptor master_;
  descriptor slave_;  // Held, or a job that redirects all its streams would be hung up on.
  screen_link screen_;
  std::string backlog_;
  bool ends_input_ = false;     // Once the backlog is in.
  std::size_t line_bytes_ = 0;  // Written since the last line was handed to the job.
};

}  // namespace bulkhead::os

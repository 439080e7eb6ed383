#pragma once

/// Programs that a command runs for itself and waits for, as opposed to the user's commands, which
/// run under keepers.

#include <optional>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "base/time.hpp"

namespace bulkhead::os {

/// Our own, as NAME=value.
std::vector<std::string> current_environment();

/// False if `deadline` came first. A signal that has a handler throws `std::system_error`.
bool await_readable(int fd, steady_clock::time_point deadline);

/// A file in memory that a child can write to without ever being blocked.
class output_capture {
 public:
  output_capture();

  int fd() const { return file_.get(); }
  /// Up to its first MiB.
  std::string text() const;

 private:
  descriptor file_;
};

/// Its end kills its process group, unless it has exited. Not for use in a server: it stops SIGCHLD
/// being ignored, which is how keepers are reaped.
class child {
 public:
  explicit child(const spawn_request& request);
  child(const child&) = delete;
  child& operator=(const child&) = delete;
  ~child();

  void send_signal(int signal) const;

  /// The exit code, or 128 plus the signal. Empty if it is still running.
  std::optional<int> await_exit(milliseconds patience);

 private:
  pid_t pid_;
  descriptor handle_;
  std::optional<int> status_;
};

struct program_result {
  int status;
  std::string output;  // Both streams, without white space at either end.
};

/// Throws `std::runtime_error` if it cannot be run, or takes longer than `patience`.
program_result run_program(const std::vector<std::string>& argv, milliseconds patience);

}  // namespace bulkhead::os

#pragma once

#include <optional>

#include "keeper/protocol.hpp"

namespace bulkhead::os {

/// What only bash knows of a command: how each stage of its last pipeline ended, and what it
/// changed of a named shell. Bash runs a prelude by way of `BASH_ENV`, so the command's text stays
/// as it was given, and an `EXIT` trap writes the report. One file in memory holds both.
class shell_report {
 public:
  /// Empty unless it is needed, since with a trap bash does not hand its process to the last
  /// command.
  static std::optional<shell_report> arrange_for(launch& spec);

  /// The shell's descriptor 3.
  int fd() const { return file_.get(); }

  /// Once the shell has exited. It also keeps the named shell.
  void add_to(command_exit& exit) const;

 private:
  shell_report(launch& spec, const std::string& prelude);

  descriptor file_;
  std::size_t prelude_bytes_;
  shell_memory memory_;
};

}  // namespace bulkhead::os

#pragma once

#include "keeper/terminal_protocol.hpp"
#include "tools/tool.hpp"

namespace bulkhead {

/// What one call types: its text, then its keys, then perhaps the end of input.
class keystrokes {
 public:
  /// The most that `send` pauses between keys, in all.
  static constexpr milliseconds longest_pauses{6000};

  static parameter keys_parameter();

  /// Throws a `failure` for a key that has no such name.
  explicit keystrokes(const arguments& given);

  /// As a terminal that echoes would show them, more or less.
  std::string as_text() const;
  bool has_keys() const { return !keys_.empty(); }
  bool ends_input() const { return ends_input_; }

  /// It blocks. Empty if the job had ended.
  std::optional<os::input_receipt> send(const os::job_folder& folder,
                                        const std::stop_token& stop) const;

 private:
  std::string text_;
  std::vector<std::string> keys_;  // The bytes of each.
  bool ends_input_;
};

}  // namespace bulkhead

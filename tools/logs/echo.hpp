#pragma once

#include <deque>
#include <string>
#include <string_view>

namespace bulkhead::logs {

/// Tells a terminal's echo from the answer to it, or waiting for DONE after typing
/// `make; echo DONE` would be over at once.
///
/// Each line that was typed is expected once, in order, at the end of a line: a prompt may come
/// first.
class echo_filter {
 public:
  echo_filter() = default;
  explicit echo_filter(std::string_view typed);

  /// Empties the lines that are echo. Each finished line is to be given once.
  void remove_from(std::string& lines);
  bool expects_more() const { return !endings_.empty(); }

 private:
  std::deque<std::string> endings_;
};

}  // namespace bulkhead::logs

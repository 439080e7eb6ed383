#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "tools/files/search/line_pattern.hpp"

namespace bulkhead::logs {

/// Tells a terminal's echo from the answer to it, or waiting for DONE after typing
/// `make; echo DONE` would be over at once.
///
/// Each line that was typed is expected once, in order, alone or after a prompt. One typed while
/// the program was busy comes a second time, when its line editor gets to it.
class echo_filter {
 public:
  echo_filter() = default;
  /// `awaited` may be null.
  echo_filter(std::string_view typed, const files::line_pattern* awaited);

  /// Empties the lines that are echo. Each finished line is to be given once.
  void remove_from(std::string& lines);

  bool expects_more() const { return !expected_.empty(); }
  /// Whether a match in an unfinished line could yet turn out to be echo.
  bool could_mislead() const { return expects_more() || !misleading_.empty(); }

 private:
  struct typed_line {
    std::string ending;
    bool is_whole;

    bool is_echoed_in(std::string_view line) const;
    bool is_repeated_in(std::string_view line) const;
  };

  bool take_for_echo(std::string_view line);

  std::deque<typed_line> expected_;
  std::string unentered_;               // What follows the last Enter.
  std::vector<typed_line> misleading_;  // The last few that would pass for the answer.
};

}  // namespace bulkhead::logs

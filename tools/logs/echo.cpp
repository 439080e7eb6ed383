#include "tools/logs/echo.hpp"

#include <algorithm>

#include "tools/files/lines.hpp"

namespace bulkhead::logs {
namespace {

/// A line editor shows only the end of a line that is wider than the terminal.
constexpr std::size_t compared_bytes = 40;

/// The end of a line that is echoed as it was typed, which control characters are not.
std::string plain_ending(std::string_view line) {
  line.remove_prefix(line.size() - std::min(line.size(), compared_bytes));
  const auto control = std::find_if(line.rbegin(), line.rend(),
                                    [](unsigned char byte) { return byte < ' ' || byte == 0x7f; });
  return {control.base(), line.end()};
}

}  // namespace

echo_filter::echo_filter(std::string_view typed) {
  for (std::size_t end = 0; (end = typed.find_first_of("\n\r")) != std::string_view::npos;) {
    endings_.push_back(plain_ending(typed.substr(0, end)));
    typed.remove_prefix(end + 1);
  }
}

void echo_filter::remove_from(std::string& lines) {
  std::string kept;
  std::string_view rest = lines;
  while (expects_more() && rest.find('\n') != std::string_view::npos) {
    const auto line = files::take_line(rest);
    if (line.ends_with(endings_.front())) {
      endings_.pop_front();
    } else {
      kept += line;
    }
    kept += '\n';
  }
  lines.replace(0, lines.size() - rest.size(), kept);
}

}  // namespace bulkhead::logs

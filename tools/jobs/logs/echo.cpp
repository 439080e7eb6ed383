#include "tools/jobs/logs/echo.hpp"

#include <algorithm>

#include "base/lines.hpp"

namespace bulkhead::logs {
namespace {

/// A line editor shows only the end of a line that is wider than the terminal.
constexpr std::size_t compared_bytes = 40;
constexpr std::size_t max_misleading = 16;

/// The end of a line that is echoed as it was typed, which control characters are not.
std::string plain_ending(std::string_view line) {
  line.remove_prefix(line.size() - std::min(line.size(), compared_bytes));
  const auto control = std::find_if(line.rbegin(), line.rend(),
                                    [](unsigned char byte) { return byte < ' ' || byte == 0x7f; });
  return {control.base(), line.end()};
}

}  // namespace

echo_filter::echo_filter(std::string_view typed, const files::line_pattern* awaited) {
  for (std::size_t end = 0; (end = typed.find_first_of("\n\r")) != std::string_view::npos;) {
    const auto line = typed.substr(0, end);
    const auto ending = plain_ending(line);
    expected_.push_back({ending, ending.size() == line.size()});
    if (awaited != nullptr && !ending.empty() && awaited->find(line, {0, line.size()})) {
      if (misleading_.size() == max_misleading) misleading_.erase(misleading_.begin());
      misleading_.push_back(expected_.back());
    }
    typed.remove_prefix(end + 1);
  }
  unentered_ = typed;
}

void echo_filter::remove_from(std::string& lines) {
  std::string kept;
  std::string_view rest = lines;
  while (could_mislead() && rest.find('\n') != std::string_view::npos) {
    if (const auto line = files::take_line(rest); !take_for_echo(line)) kept += line;
    kept += '\n';
  }
  if (lines == unentered_) return lines.clear();
  lines.replace(0, lines.size() - rest.size(), kept);
}

bool echo_filter::take_for_echo(std::string_view line) {
  if (expects_more() && expected_.front().is_echoed_in(line)) {
    expected_.pop_front();
    return true;
  }
  return std::any_of(misleading_.begin(), misleading_.end(),
                     [&](const typed_line& each) { return each.is_repeated_in(line); });
}

bool echo_filter::typed_line::is_echoed_in(std::string_view line) const {
  if (!line.ends_with(ending)) return false;
  line.remove_suffix(ending.size());
  return !is_whole || line.empty() || line.ends_with(' ') || line.ends_with('>');
}

/// Stricter, since a program's answer may well end with what it was told.
bool echo_filter::typed_line::is_repeated_in(std::string_view line) const {
  if (!line.ends_with(ending)) return false;
  const auto before = line.substr(0, line.size() - ending.size());
  const auto prompts = {"> ", "$ ", "# ", "% ", ") "};
  return before.starts_with('<') ||  // The mark of a line that has scrolled.
         std::any_of(prompts.begin(), prompts.end(), [&](std::string_view prompt) {
           return is_whole ? before.ends_with(prompt)
                           : before.find(prompt) != std::string_view::npos;
         });
}

}  // namespace bulkhead::logs

#include "tools/jobs/logs/first_error.hpp"

#include <fmt/format.h>

#include "base/lines.hpp"
#include "base/utf8.hpp"
#include "tools/jobs/logs/log_scan.hpp"

namespace bulkhead::logs {
namespace {

constexpr milliseconds time_to_look{500};
constexpr std::size_t max_lines = 14;

const files::line_pattern& error_pattern() {
  static const files::line_pattern pattern{
      R"((?:^|[ :\]])(?:[Ee]rror|[Ff]atal|panic)(?:\[[A-Z0-9]+\]| [A-Z]+[0-9]+)?:|(?:^|[^A-Za-z_-])(?:ERROR|FATAL)(?:[^A-Za-z_]|$))"
      R"(|[a-z](?:Error|Exception)(?: \[[A-Z_]+\])?:|^[ \t]*(?:FAIL|--- FAIL|not ok |\[  FAILED  \]|● |✖ |Traceback \(most))"
      R"(|undefined reference to| panicked at |Segmentation fault|: \*\*\* |npm (?:ERR!|error))",
      {},
      "error"};
  return pattern;
}

}  // namespace

std::optional<first_error> find_first_error(const os::log_reader& log, const job& owner,
                                            std::size_t max_bytes) {
  const auto began = steady_clock::now();
  std::optional<first_error> found;
  log_scan scan{0, log_scan::start::exact, view_style::terminal,
                std::min(log_scan::default_block_bytes, error_pattern().bytes_at_once())};
  for (auto lines = scan.next(log, owner); lines && !found && elapsed_since(began) < time_to_look;
       lines = scan.next(log, owner)) {
    lines->find(error_pattern(), [&](found_line line) {
      found = {line.offset, std::move(line.excerpt)};
      return false;
    });
  }
  if (!found) return found;
  const auto text = view_start(log.read(found->offset, 2 * max_bytes).bytes,
                               {view_style::terminal, max_bytes, true})
                        .text;
  std::size_t end = 0;
  for (std::size_t count = 0; count < max_lines && text.find('\n', end) != std::string::npos;
       ++count)
    end = files::next_line_start(text, end);
  found->text = end > 0 ? text.substr(0, end) : abbreviated(found->line, max_bytes) + '\n';
  return found;
}

std::string text_of(const first_error& found) {
  return fmt::format("[first error, at offset {}:]\n{}", found.offset, found.text);
}

}  // namespace bulkhead::logs

#include "config/quoting.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "base/json.hpp"
#include "base/shell_word.hpp"
#include "base/utf8.hpp"
#include "config/settings.hpp"

namespace bulkhead::quoting {
namespace {

std::string for_systemd(std::string_view text, std::string_view unwritable) {
  if (text.find_first_of(unwritable) != std::string_view::npos || text.ends_with(' ')) {
    throw settings_error{
        fmt::format("systemd cannot take {} here: rename it, so that it ends in "
                    "no space and has none of {}",
                    in_quotes(text), fmt::join(unwritable, " "))};
  }
  return boost::replace_all_copy(one_line(text), "%", "%%");
}

}  // namespace

std::string one_line(std::string_view text) {
  if (is_utf8(text) && printable(text) == text) return std::string{text};
  throw settings_error{
      fmt::format("{} has control characters or is not UTF-8, so it cannot go "
                  "into another program's settings",
                  in_quotes(text))};
}

std::string scalar(std::string_view text) {
  return to_line(one_line(text));
}

std::string shell_words(const std::vector<std::string>& words) {
  std::string line;
  for (const auto& word : words) line += (line.empty() ? "" : " ") + shell_word(word);
  return line;
}

std::string unit_value(std::string_view text) {
  return for_systemd(text, "\\");
}

std::string unit_pattern(std::string_view path) {
  return for_systemd(path, "\\*?[");
}

std::string unit_program(std::string_view path) {
  return '"' + for_systemd(path, "\\\"'") + '"';
}

std::string unit_argument(std::string_view text) {
  return boost::replace_all_copy(boost::replace_all_copy(scalar(text), "%", "%%"), "$", "$$");
}

}  // namespace bulkhead::quoting

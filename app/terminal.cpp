#include "app/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

#include "base/descriptor.hpp"
#include "base/utf8.hpp"

namespace bulkhead::cli {

void print(std::string_view text) {
  if (::isatty(STDOUT_FILENO) == 0) return print_exactly(text);
  print_exactly(printable(text, "\n\t"));
}

void print_exactly(std::string_view bytes) try {
  os::write_all(STDOUT_FILENO, bytes);
} catch (const std::system_error& error) {
  if (error.code() == std::errc::broken_pipe) throw output_closed{};
  throw;
}

void print_error(std::string_view text) {
  std::fputs(printable(text, "\n\t").c_str(), stderr);
}

void print_answer(bool as_json, const json& fields, std::string_view text) {
  as_json ? print(to_line(fields) + '\n') : print(text);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string in_columns(const std::vector<table_row>& rows) {
  std::vector<std::size_t> widths(rows.empty() ? 0 : rows.front().size() - 1);
  for (const auto& cells : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      widths[column] = std::max(widths[column], cells.at(column).size());
    }
  }
  std::string table;
  for (const auto& cells : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      table += fmt::format("{:<{}}  ", cells[column], widths[column]);
    }
    table += cells.back() + '\n';
  }
  return table;
}

std::string table_or(const std::vector<table_row>& rows, std::string_view if_empty) {
  return rows.size() > 1 ? in_columns(rows) : std::string{if_empty};
}

std::string paragraph(std::string_view text, std::string_view indent) {
  constexpr std::size_t width = 80;
  std::string lines;
  while (!text.empty()) {
    std::size_t end = 0;
    bool is_code = false;
    for (std::size_t at = 0; at <= text.size() && (end == 0 || indent.size() + at <= width); ++at) {
      if (at == text.size() || (text[at] == ' ' && !is_code)) {
        end = at;
      } else if (text[at] == '`') {
        is_code = !is_code;
      }
    }
    lines += fmt::format("{}{}\n", indent, text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

}  // namespace bulkhead::cli

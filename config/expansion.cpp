#include "config/expansion.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/failure.hpp"
#include "messages/utf8.hpp"
#include "os/process.hpp"

namespace bulkhead {
namespace {

struct reference {
  std::string name;  // Empty if the `$` starts none.
  std::size_t size = 0;
};

/// `text` starts with `$`.
reference reference_in(std::string_view text) {
  constexpr std::string_view letters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  const bool has_braces = text.starts_with("${");
  const std::size_t start = has_braces ? 2 : 1;
  const auto end = std::min(text.find_first_not_of(letters, start), text.size());
  if (has_braces && !text.substr(end).starts_with('}')) return {};
  return {std::string{text.substr(start, end - start)}, has_braces ? end + 1 : end};
}

}  // namespace

void expander::assign(std::string_view entry) {
  const auto equals = entry.find('=');
  const std::string name{entry.substr(0, equals)};
  auto value = expanded(name, entry.substr(equals + 1));
  variables_[name] = std::move(value);
}

std::string expander::expanded(const std::string& name, std::string_view value) {
  const bool is_path = name.ends_with("PATH");
  std::string result;
  while (!value.empty()) {
    reference found;
    if (value.starts_with('$')) found = reference_in(value);
    if (is_path && value.starts_with("~/") && (result.empty() || result.ends_with(':')))
      found = {"HOME", 1};
    if (found.name == name ||
        (is_path && (found.name == "PWD" || variables_.contains(found.name)))) {
      result += value_of(found.name);
      value.remove_prefix(found.size);
    } else if (name == "PATH" && value.starts_with('$')) {
      throw failure{error_class::invalid_argument,
                    fmt::format("PATH in `env` has {}, which is no variable that is set. Write the "
                                "folder out, or put `export PATH=...` in the command.",
                                in_quotes(value.substr(0, value.find_first_of(":/"))))};
    } else {
      result += value.front();
      value.remove_prefix(1);
    }
  }
  return result;
}

std::string_view expander::value_of(const std::string& name) {
  const std::string_view value = name == "PWD" ? cwd_ : variables_[name];
  added_bytes_ += value.size();
  if (added_bytes_ > os::max_exec_string_bytes) {
    throw failure{error_class::invalid_argument,
                  fmt::format("The variables that `env` refers to come to more than {} bytes.",
                              os::max_exec_string_bytes)};
  }
  return value;
}

}  // namespace bulkhead

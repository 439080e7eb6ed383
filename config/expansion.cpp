#include "config/expansion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "base/failure.hpp"
#include "base/process.hpp"
#include "base/utf8.hpp"

namespace bulkhead {
namespace {

struct reference {
  std::string name;      // Empty if the text starts with none.
  std::size_t size = 0;  // Zero if it is more than a name, as in ${NAME:-other}.
};

reference reference_in(std::string_view text) {
  constexpr std::string_view letters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  if (!text.starts_with('$')) return {};
  const bool has_braces = text.starts_with("${");
  const std::size_t start = has_braces ? 2 : 1;
  const auto end = std::min(text.find_first_not_of(letters, start), text.size());
  std::string name{text.substr(start, end - start)};
  if (!has_braces) return {std::move(name), end};
  return {std::move(name), text.substr(end).starts_with('}') ? end + 1 : 0};
}

bool refers_to(std::string_view value, const std::string& name) {
  for (; !value.empty(); value.remove_prefix(1)) {
    if (reference_in(value).name == name) return true;
  }
  return false;
}

/// The dynamic loader expands these itself.
bool is_for_loader(const reference& found) {
  return found.size > 0 &&
         (found.name == "ORIGIN" || found.name == "LIB" || found.name == "PLATFORM");
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

/// Whether `rest` starts with what was written for a shell, and would be wrong as text.
bool needs_shell(std::string_view rest, bool starts_entry) {
  if (starts_with_any(rest, {"\"", "'"})) {
    const auto quoted = reference_in(rest.substr(1));
    return starts_entry || (!quoted.name.empty() && !is_for_loader(quoted));
  }
  return starts_with_any(rest, {"$(", "${", "`", "\\ ", "\\$"}) ||
         (starts_entry && rest.starts_with('~'));
}

[[noreturn]] void refuse(const std::string& name, std::string_view rest, std::string_view cause) {
  throw failure{error_class::invalid_argument,
                fmt::format("{0} in `env` has {1}, which {2}. Write the value out, with no quotes, "
                            "or put `export {0}=...` in the command.",
                            name, in_quotes(rest), cause)};
}

}  // namespace

void expander::assign(std::string_view entry) {
  const auto equals = entry.find('=');
  const std::string name{entry.substr(0, equals)};
  const auto written = entry.substr(equals + 1);
  const bool is_text = !name.ends_with("PATH") && !refers_to(written, name);
  auto value = is_text ? std::string{written} : expanded(name, written);
  variables_[name] = std::move(value);
}

std::string expander::expanded(const std::string& name, std::string_view value) {
  std::string result;
  for (auto rest = value; !rest.empty();) {
    const auto done = value.substr(0, value.size() - rest.size());
    const bool starts_entry = done.empty() || (name.ends_with("PATH") && done.ends_with(':'));
    const bool is_home = starts_entry && (rest == "~" || starts_with_any(rest, {"~/", "~:"}));
    const auto found = is_home ? reference{"HOME", 1} : reference_in(rest);
    const bool is_plain = !found.name.empty() && found.size > 0;
    if (is_plain &&
        (found.name == name || found.name == "PWD" || variables_.contains(found.name))) {
      result += value_of(found.name);
      rest.remove_prefix(found.size);
      continue;
    }
    if (is_plain && (name == "PATH" || !is_for_loader(found)))
      refuse(name, rest.substr(0, found.size), "is no variable that is set");
    if (!is_plain && needs_shell(rest, starts_entry))
      refuse(name, rest, "only a shell understands");
    result += rest.front();
    rest.remove_prefix(1);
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

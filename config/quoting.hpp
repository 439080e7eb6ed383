#pragma once

/// Users' text in the files that we write for other programs. Each function gives text that its
/// reader takes for exactly the original, or throws `settings_error`.

#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::quoting {

/// Refuses control characters, and what is not UTF-8.
std::string one_line(std::string_view text);

/// In double quotes, as JSON, YAML and TOML all read them.
std::string scalar(std::string_view text);

/// As a shell splits them, and tunnel-client too.
std::string shell_words(const std::vector<std::string>& words);

/// For a unit's settings that take the rest of their line as it is.
std::string unit_value(std::string_view text);
/// For `EnvironmentFile`, which is a pattern.
std::string unit_pattern(std::string_view path);
/// The first word of `ExecStart`, and any other.
std::string unit_program(std::string_view path);
std::string unit_argument(std::string_view text);

}  // namespace bulkhead::quoting

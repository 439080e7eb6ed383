#pragma once

/// Whether a change has broken a file's syntax. The parsers only read the text, under a keeper that
/// bounds their time. A language whose parser is missing or too slow is not checked.

#include <stop_token>

#include "tools/tool.hpp"

namespace bulkhead::syntax {

inline constexpr std::size_t max_checked_bytes = 2 * mib;

/// By its name, or else by its first line.
bool is_checked(std::string_view path, std::string_view text);

/// As in "a.py:3: invalid syntax". Empty unless `before` parsed and `after` does not. It blocks.
std::optional<std::string> breakage(const std::string& shown_path, std::string_view before,
                                    std::string_view after, const workspace& place,
                                    const std::stop_token& stop);

/// To the text and to `warnings`.
void add_warning(tool_result& result, const std::optional<std::string>& warning);
json with_warnings(json fields);

}  // namespace bulkhead::syntax

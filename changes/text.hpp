#pragma once

/// Comparing and merging text as git does, by libgit2. That is loaded at the first use, and is only
/// ever given bytes. Errors throw `std::runtime_error`.

#include <optional>
#include <string>
#include <string_view>

namespace bulkhead::changes {

/// libgit2 takes some hundred bytes for each line, so it is given no text that has more than this.
inline constexpr std::size_t max_compared_lines = 500'000;
bool has_too_many_lines(std::string_view text);

/// Empty unless the two sides' changes to `base` leave each other alone.
std::optional<std::string> merged(std::string_view base, std::string_view one,
                                  std::string_view other);

/// The hunks of a unified diff.
std::string hunks_between(std::string_view before, std::string_view after);

}  // namespace bulkhead::changes

#pragma once

#include <string_view>

namespace bulkhead::files {

/// For a pattern that matched nothing: what in it RE2 takes otherwise than its writer may have
/// meant, and what to write. Empty if nothing is suspect.
std::string_view likely_mistake_in(std::string_view pattern, bool literal = false,
                                   bool multiline = false);

}  // namespace bulkhead::files

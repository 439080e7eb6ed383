#pragma once

/// Teaches RE2's `\w`, `\d`, `\s`, `\b` and `[[:alpha:]]` the rest of Unicode, in linear time.
///
/// Each character of a line is put between two copies of a tag, which is an ASCII character of the
/// same kind: `é1` becomes `aéa111`. The pattern is rewritten to step over three at a time. Its
/// classes then test a tag, and `\b` finds one on either side.

#include <string>
#include <string_view>
#include <vector>

#include "tools/files/search/pattern_syntax.hpp"

namespace bulkhead::files {

bool has_ascii_classes(const std::vector<pattern_token>& tokens);

/// For text as it is. It matches all that the pattern should, and somewhat more.
std::string loose_pattern(const std::vector<pattern_token>& tokens);

/// For tagged text, anchored at the start of a character. Its first group is the match.
std::string tagged_pattern(const std::vector<pattern_token>& tokens);

/// What is not valid UTF-8 becomes U+FFFD.
std::string tagged(std::string_view text);

/// How much of `text` the first `tagged_bytes` of its tagged form stand for.
std::size_t untagged_size(std::string_view text, std::size_t tagged_bytes);

}  // namespace bulkhead::files

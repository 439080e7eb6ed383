#pragma once

#include <string>

namespace bulkhead::video {

/// Two or three letters, and perhaps more after them: "en", "deu", "pt-BR", "en.forced".
bool is_language_tag(const std::string& text);

/// Files are named by two letters, and tracks by either of two codes of three. `wanted` may leave
/// out the tag's region.
bool is_same_language(const std::string& tag, const std::string& wanted);

}  // namespace bulkhead::video

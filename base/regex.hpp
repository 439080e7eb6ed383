#pragma once

#include <re2/re2.h>

#include <string_view>

namespace bulkhead {

/// Debian 13's RE2 takes Abseil's own view type, to which `std::string_view` does not convert.
inline re2::StringPiece piece_of(std::string_view text) {
  return {text.data(), text.size()};
}

}  // namespace bulkhead

#pragma once

#include <array>
#include <string>
#include <string_view>

namespace bulkhead::files {

/// Finds a piece of ASCII in either case, far faster than a regular expression could.
/// It compares the needle's two rarest bytes at many places at once, and only then the rest.
class needle {
 public:
  /// Two bytes at least, in lower case.
  explicit needle(std::string text);
  /// `npos` if it is not there.
  std::size_t find_in(std::string_view haystack, std::size_t from) const;

 private:
  bool is_at(const char* place) const;

  std::string text_;
  std::array<std::size_t, 2> rarest_{};
};

}  // namespace bulkhead::files

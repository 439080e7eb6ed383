#pragma once

#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

namespace bulkhead::files {

/// The lines that occur exactly once in a text and once in its revision, such as the heading of a
/// section. They tell where a place is, however the text around it has moved.
class landmarks {
 public:
  enum side : std::size_t { before, after };

  /// From one landmark up to the next. Each is named by its line; the text's ends are "".
  using stretch = std::pair<std::string_view, std::string_view>;

  /// Both texts must outlive it.
  landmarks(std::string_view old_text, std::string_view new_text);

  stretch around(side which, std::size_t at) const;

  /// Whether two stretches read the same. Text that is added at the very end changes nothing.
  bool is_unchanged(std::size_t old_at, std::size_t new_at) const;

 private:
  struct landmark {
    std::size_t begin;
    std::string_view line;
  };
  struct marked_text {
    std::string_view text;
    std::vector<landmark> marks;  // In order, with one for each end.

    std::vector<landmark>::const_iterator next(std::size_t at) const;
    std::string_view stretch_at(std::size_t at) const;
  };

  std::vector<marked_text> texts_;  // By `side`.
};

}  // namespace bulkhead::files

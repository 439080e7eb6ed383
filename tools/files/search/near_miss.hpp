#pragma once

#include <cstdint>

#include "tools/files/search/line_pattern.hpp"
#include "tools/files/walk/lookalike.hpp"

namespace bulkhead::files {

struct near_miss {
  std::uint64_t line = 0;
  unseen_difference difference;
};

/// Looks for text that a pattern misses by something that cannot be seen. Comparing looks is slow,
/// so it is done only at likely places, and for a fixed amount of text in all. For one thread.
class near_miss_finder {
 public:
  explicit near_miss_finder(const line_pattern& pattern);

  /// The first line of `text` has the number `line`. After one find it looks no more.
  std::optional<near_miss> find(std::string_view text, std::uint64_t line);
  void give_up() { bytes_near_word_ = bytes_beyond_ascii_ = 0; }

 private:
  static constexpr std::size_t compared_bytes = std::size_t{256} << 10;

  template <class Next>
  std::optional<near_miss> find_at_each(std::string_view text, std::uint64_t line,
                                        std::size_t& bytes_left, Next next_place);
  std::optional<unseen_difference> difference_in(std::string_view text) const;

  const bool ignores_case_;
  std::string wanted_;
  /// A difference lies either beside the longest ASCII word, or inside it and is then not ASCII.
  std::optional<needle> word_;
  std::size_t bytes_near_word_ = compared_bytes;
  std::size_t bytes_beyond_ascii_ = compared_bytes;
};

}  // namespace bulkhead::files

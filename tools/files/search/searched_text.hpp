#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/secret_mask.hpp"
#include "tools/files/text/decoder.hpp"

namespace bulkhead::files {

/// A file as a search sees it, one block at a time: in UTF-8, and with a mark for each line of a
/// secret, so that no pattern can tell anything of one. A byte order mark decides the encoding.
class searched_text {
 public:
  /// Fills the buffer from an offset, and returns how much it filled: less only at the end.
  using reader = std::function<std::size_t(std::uint64_t offset, std::span<char> buffer)>;

  searched_text(const os::secret_mask& secrets, std::size_t max_bytes, std::size_t max_characters);

  /// Begins a file, and returns the offset of its first block: `offset`, or past a byte order mark.
  std::uint64_t open(const reader& read, std::uint64_t offset);
  /// Moves to another block of that file.
  void load(const reader& read, std::uint64_t offset);

  /// It lasts until the next is loaded.
  std::string_view block() const { return block_; }
  bool is_last() const { return is_last_; }
  /// Known only of a file that was opened at its start.
  bool is_binary() const { return is_binary_; }
  /// What a part of the block takes in the file. It may end inside a mark, which then is left out.
  std::size_t stored_bytes(std::string_view part) const;
  /// `position` in the block, or the end of the first mark if it lies inside one at the very start.
  std::size_t past_leading_mark(std::size_t position) const;

  /// Any other part of the file, in the same form.
  std::string text_at(const reader& read, std::uint64_t offset, std::size_t size) const;

 private:
  /// A mark in masked text, and the size in the file of what it hides.
  struct hidden {
    std::size_t begin;
    std::size_t end;
    std::size_t stored_bytes;
  };
  struct masked_text {
    std::string text;
    std::vector<hidden> marks;  // If there are none, the text is left empty.
  };

  void take_block(const reader& read, std::uint64_t offset, std::string_view bytes);
  masked_text masked(const reader& read, std::uint64_t offset, std::string_view text,
                     bool is_last) const;
  std::string decoded_at(const reader& read, std::uint64_t offset, std::size_t size) const;
  std::size_t encoded_bytes(std::string_view text) const;

  const os::secret_mask& secrets_;
  const std::size_t max_bytes_;
  const std::size_t max_characters_;
  std::unique_ptr<char[]> buffer_;  // Not cleared, so only the pages used are ever touched.

  std::optional<decoder> wide_;  // For UTF-16 and UTF-32.
  std::string decoded_;
  masked_text masked_;
  std::string_view block_;  // In one of the buffer, `decoded_` and `masked_`.
  bool is_last_ = false;
  bool is_binary_ = false;
};

}  // namespace bulkhead::files

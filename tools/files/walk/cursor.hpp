#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::files {

/// Where a tool stopped. It holds all there is to know, so it outlives the server that gave it.
struct cursor {
  std::vector<std::uint64_t> numbers;
  std::string path;  // Only ever compared with what a walk finds, never opened.
};

inline constexpr std::size_t fingerprinted_bytes = 256;

/// Stands for a place in a file by the bytes just before it. A log may grow between pages, but a
/// file that was replaced or rewritten gives another number.
std::uint64_t fingerprint(std::string_view bytes_before, std::uint64_t inode);

/// `question` stands for the arguments that decide the answer: a cursor is good for no other.
std::string encode(const cursor& place, std::string_view question);
/// Throws a `failure` unless `text` came from `encode`, with this question and this many numbers.
cursor decode_cursor(std::string_view text, std::string_view question, std::size_t numbers);

}  // namespace bulkhead::files

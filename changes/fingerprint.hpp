#pragma once

/// How contents are told apart.

#include <functional>
#include <string>
#include <string_view>

#include "changes/file_state.hpp"

namespace bulkhead::changes {

inline constexpr std::size_t digest_letters = 40;

/// Gives that many bytes from an offset, or fewer at the end.
using byte_source = std::function<std::string(std::uint64_t offset, std::size_t size)>;
byte_source bytes_of(int file);

/// The start of their SHA-256, in hex.
std::string digest_of(std::string_view bytes);
/// A digest of some blocks of that range, among them its first and its last.
std::string sample_of(const byte_source& source, std::uint64_t begin, std::uint64_t end);

/// Fills in `content`, `anchor` and `staged`. Gives the bytes from `start` on, or if there are
/// many, the first of them.
std::string describe(file_state& state, const byte_source& source);

bool have_same_bytes(const byte_source& one, const byte_source& other, std::uint64_t size);
/// Whether `copy` starts with that range of `file`. Holes that both have are not read.
bool is_copy_of(int file, std::uint64_t start, std::uint64_t size, int copy);

/// Whether a compiler or linker made it, going by its name and its first bytes.
bool is_compiled(std::string_view path, std::string_view first_bytes = {});
/// Of SQLite.
bool is_database(std::string_view first_bytes);

}  // namespace bulkhead::changes

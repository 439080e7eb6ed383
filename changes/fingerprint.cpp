#include "changes/fingerprint.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/descriptor.hpp"
#include "base/digest.hpp"
#include "base/lines.hpp"

namespace bulkhead::changes {
namespace {

constexpr std::size_t sampled_blocks = 16;
constexpr std::size_t sampled_block_bytes = 16 * kib;
constexpr std::uint64_t compared_block_bytes = 64 * kib;
constexpr std::size_t max_index_bytes = 64 * mib;
constexpr std::string_view index_signature{"DIRC\0\0\0", 7};

std::size_t big_endian(std::string_view bytes) {
  std::size_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

/// How many bytes from there on take no room on the disk.
std::uint64_t hole_at(int file, std::uint64_t offset) {
  const auto from = static_cast<off_t>(offset);
  auto data = ::lseek(file, from, SEEK_DATA);
  if (data < 0 && errno == ENXIO) data = os::status_of(file).st_size;
  return static_cast<std::uint64_t>(std::max(data, from) - from);
}

/// Each entry's mode, object, flags and name, as gitformat-index(5) lays them out. Empty if it is
/// of another form.
std::string staged_in(std::string_view index) {
  constexpr std::size_t mode_at = 24;
  constexpr std::size_t object_at = 40;
  constexpr std::size_t flags_at = 60;
  constexpr std::size_t header_bytes = 12;
  if (index.size() < header_bytes) return {};
  const bool has_padding = index[7] < 4;
  auto count = big_endian(index.substr(8, 4));
  std::string staged;
  for (index.remove_prefix(header_bytes); count > 0; --count) {
    if (index.size() < flags_at + 4) return {};
    auto name_at = flags_at + ((index[flags_at] & 0x40) != 0 ? 4 : 2);
    // Without padding, the name starts with a number whose last byte may be zero.
    while (!has_padding && name_at < index.size() && (index[name_at++] & 0x80) != 0) {
    }
    const auto end = index.find('\0', name_at);
    if (end == std::string_view::npos) return {};
    staged.append(index.substr(mode_at, 4)).append(index.substr(object_at, end + 1 - object_at));
    index.remove_prefix(std::min(has_padding ? (end + 8) / 8 * 8 : end + 1, index.size()));
  }
  return digest_of(staged);
}

}  // namespace

byte_source bytes_of(int file) {
  return [file](std::uint64_t offset, std::size_t size) { return os::read_at(file, offset, size); };
}

std::string digest_of(std::string_view bytes) {
  return sha256(bytes).substr(0, digest_letters);
}

std::string sample_of(const byte_source& source, std::uint64_t begin, std::uint64_t end) {
  const auto block = std::min(end - begin, sampled_block_bytes);
  const auto step = (end - begin - block) / sampled_blocks;
  auto sample = std::to_string(end - begin) + source(end - block, block);
  for (std::size_t index = 0; index < sampled_blocks; ++index)
    sample += source(begin + index * step, block);
  return digest_of(sample);
}

std::string describe(file_state& state, const byte_source& source) {
  auto bytes = source(state.start, state.is_small() ? state.length() : files::sniffed_bytes);
  state.content = state.is_small() ? digest_of(bytes) : sample_of(source, state.start, state.size);
  state.anchor = state.start > 0 ? sample_of(source, 0, state.start) : "";
  state.staged.clear();
  if (state.start == 0 && bytes.starts_with(index_signature) && state.size <= max_index_bytes)
    state.staged = staged_in(state.is_small() ? bytes : source(0, state.size));
  return bytes;
}

bool have_same_bytes(const byte_source& one, const byte_source& other, std::uint64_t size) {
  for (std::uint64_t at = 0; at < size; at += compared_block_bytes) {
    const auto count = std::min(compared_block_bytes, size - at);
    if (one(at, count) != other(at, count)) return false;
  }
  return true;
}

bool is_copy_of(int file, std::uint64_t start, std::uint64_t size, int copy) {
  for (std::uint64_t at = 0; at < size; at += compared_block_bytes) {
    at += std::min(hole_at(file, start + at), hole_at(copy, at));
    const auto count = std::min(compared_block_bytes, size - std::min(at, size));
    if (os::read_at(file, start + at, count) != os::read_at(copy, at, count)) return false;
  }
  return true;
}

bool is_compiled(std::string_view path, std::string_view first_bytes) {
  constexpr std::array endings{".a",   ".class", ".gch",   ".o", ".pch",
                               ".pyc", ".rlib",  ".rmeta", ".so"};
  return first_bytes.starts_with("\177ELF") ||
         std::ranges::any_of(endings, [&](const char* each) { return path.ends_with(each); });
}

bool is_database(std::string_view first_bytes) {
  return first_bytes.starts_with("SQLite format 3");
}

}  // namespace bulkhead::changes

#include "tools/files/walk/git_index.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace bulkhead::files {
namespace {

constexpr std::size_t status_bytes = 40;
constexpr std::size_t has_more_flags = 0x4000;

/// These throw `std::out_of_range` if the bytes run out.
std::string_view take(std::string_view& bytes, std::size_t size) {
  const auto taken = bytes.substr(0, size);
  bytes = bytes.substr(size);
  return taken;
}

std::size_t take_number(std::string_view& bytes, std::size_t size) {
  std::size_t number = 0;
  for (const char byte : take(bytes, size)) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

std::size_t take_varying_number(std::string_view& bytes) {
  for (std::size_t number = 0;; number = (number + 1) << 7) {
    const auto byte = take_number(bytes, 1);
    number |= byte & 0x7F;
    if (byte < 0x80) return number;
  }
}

std::string shared_part_named_in(std::string_view extensions, std::size_t hash_bytes) {
  while (extensions.size() > hash_bytes) {
    const auto kind = take(extensions, 4);
    auto body = take(extensions, take_number(extensions, 4));
    if (kind != "link") continue;
    std::string name = "sharedindex.";
    while (hash_bytes-- > 0) name += fmt::format("{:02x}", take_number(body, 1));
    return name;
  }
  return {};
}

}  // namespace

git_index::git_index(const reader& read, std::size_t hash_bytes) {
  // What was removed since a split still counts. That only makes a walk skip less.
  if (const auto shared = add(read("index"), hash_bytes); !shared.empty())
    add(read(shared), hash_bytes);
  const auto by_path = [this](auto a, auto b) { return path_at(a) < path_at(b); };
  if (!std::is_sorted(starts_.begin(), starts_.end(), by_path))
    std::sort(starts_.begin(), starts_.end(), by_path);
}

std::string git_index::add(std::string_view file, std::size_t hash_bytes) try {
  if (!file.starts_with(signature)) return {};
  take(file, signature.size());
  const bool shares_prefixes = take_number(file, 4) == 4;
  std::string path;
  for (auto count = take_number(file, 4); count > 0; --count) {
    const auto size_before = file.size();
    take(file, status_bytes + hash_bytes);
    if ((take_number(file, 2) & has_more_flags) != 0) take(file, 2);
    path.erase(shares_prefixes ? path.size() - take_varying_number(file) : 0);
    path += take(file, file.find('\0'));
    take(file, shares_prefixes ? 1 : 8 - (size_before - file.size()) % 8);
    if (paths_.size() + path.size() > max_bytes) return {};
    starts_.push_back(static_cast<std::uint32_t>(paths_.size()));
    paths_.append(path.c_str(), path.size() + 1);
  }
  return shared_part_named_in(file, hash_bytes);
} catch (const std::out_of_range&) {
  return {};
}

bool git_index::holds(std::string_view path) const {
  const auto folder = std::string{path} + '/';
  return first_from(path) == path || first_from(folder).starts_with(folder);
}

std::string_view git_index::first_from(std::string_view path) const {
  const auto found = std::partition_point(starts_.begin(), starts_.end(),
                                          [&](auto start) { return path_at(start) < path; });
  return found == starts_.end() ? "" : path_at(*found);
}

}  // namespace bulkhead::files

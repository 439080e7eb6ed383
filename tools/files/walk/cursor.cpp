#include "tools/files/walk/cursor.hpp"

#include <fmt/format.h>

#include <charconv>

#include "base/base64.hpp"
#include "base/failure.hpp"

namespace bulkhead::files {

std::uint64_t fingerprint(std::string_view bytes_before, std::uint64_t inode) {
  return (std::hash<std::string_view>{}(bytes_before) ^ inode) % 1'000'000'007;
}

std::string encode(const cursor& place, std::string_view question) {
  const auto body = fmt::format("{}.{}", fmt::join(place.numbers, "."), to_base64(place.path));
  const auto check = std::hash<std::string>{}(body + std::string{question}) & 0xFFFFFFFFU;
  return fmt::format("c{}.{:08x}", body, check);
}

cursor decode_cursor(std::string_view text, std::string_view question, std::size_t numbers) {
  cursor place{std::vector<std::uint64_t>(numbers)};
  auto rest = text.substr(text.empty() ? 0 : 1);
  for (auto& number : place.numbers) {
    std::from_chars(rest.begin(), rest.end(), number);
    rest.remove_prefix(rest.find('.') + 1);
  }
  place.path = from_base64(rest);
  if (encode(place, question) == text) return place;
  throw failure{error_class::invalid_argument,
                "`cursor` is not a next_cursor of this call. Repeat the call that gave it, with "
                "the cursor added, or leave it out to start again."};
}

}  // namespace bulkhead::files

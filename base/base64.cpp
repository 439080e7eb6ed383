#include "base/base64.hpp"

#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>

namespace bulkhead {

namespace base64 = boost::beast::detail::base64;

std::string to_base64(std::string_view bytes) {
  std::string text(base64::encoded_size(bytes.size()), '\0');
  base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  bytes.resize(base64::decode(bytes.data(), text.data(), text.size()).first);
  return bytes;
}

std::string from_base64url(std::string_view text) {
  std::string plain{text};
  std::replace(plain.begin(), plain.end(), '-', '+');
  std::replace(plain.begin(), plain.end(), '_', '/');
  return from_base64(plain);
}

bool is_base64(std::string_view text) {
  const auto digits = text.substr(0, text.find_last_not_of('=') + 1);
  return digits.size() % 4 != 1 &&
         std::all_of(digits.begin(), digits.end(), [](unsigned char each) {
           return std::isalnum(each) != 0 || each == '+' || each == '/' || each == '-' ||
                  each == '_';
         });
}

}  // namespace bulkhead

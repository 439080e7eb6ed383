#include "base/base64.hpp"

#include <openssl/evp.h>

#include <algorithm>

#include "base/shared_library.hpp"

namespace bulkhead {
namespace {

constexpr std::string_view alphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

struct openssl_functions {
  os::shared_library library{"libcrypto.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION),
                             "install OpenSSL's libraries"};
  BULKHEAD_IMPORT(library, EVP_EncodeBlock);
  BULKHEAD_IMPORT(library, EVP_DecodeBlock);
};

const openssl_functions& openssl() {
  static const openssl_functions loaded;
  return loaded;
}

/// OpenSSL's two directions have one signature.
std::string convert(decltype(EVP_EncodeBlock)* direction, std::string_view from) {
  std::string to(from.size() / 3 * 4 + 5, '\0');
  to.resize(static_cast<std::size_t>(direction(reinterpret_cast<unsigned char*>(to.data()),
                                               reinterpret_cast<const unsigned char*>(from.data()),
                                               static_cast<int>(from.size()))));
  return to;
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  return convert(openssl().EVP_EncodeBlock, bytes);
}

std::string from_base64(std::string_view text) {
  std::string digits{text.substr(0, text.find_first_not_of(alphabet))};
  const auto size = digits.size() * 3 / 4;
  digits.resize((digits.size() + 3) / 4 * 4, 'A');  // OpenSSL takes only whole groups.
  return convert(openssl().EVP_DecodeBlock, digits).substr(0, size);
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

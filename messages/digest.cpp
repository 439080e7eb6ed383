#include "messages/digest.hpp"

#include <openssl/evp.h>

#include <array>
#include <boost/algorithm/hex.hpp>
#include <stdexcept>

namespace bulkhead {

std::string sha256(std::string_view bytes) {
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  std::array<unsigned char, 32> digest{};
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, algorithm, nullptr) != 1) {
    throw std::runtime_error{"OpenSSL has no SHA-256"};
  }
  std::string hex;
  boost::algorithm::hex_lower(digest, std::back_inserter(hex));
  return hex;
}

}  // namespace bulkhead

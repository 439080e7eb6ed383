#include "base/digest.hpp"

#include <openssl/evp.h>

#include <array>
#include <boost/algorithm/hex.hpp>
#include <cmath>
#include <stdexcept>

namespace bulkhead {
namespace {

void unify_numbers(json& value) {
  if (value.is_structured()) {
    for (auto& part : value) unify_numbers(part);
  } else if (value.is_number_float()) {
    const auto number = value.get<double>();
    if (number == std::trunc(number) && std::abs(number) < 0x1p63)
      value = static_cast<std::int64_t>(number);
  }
}

}  // namespace

sha256_stream::sha256_stream() : state_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  if (!state_ || EVP_DigestInit_ex(state_.get(), algorithm, nullptr) != 1)
    throw std::runtime_error{"OpenSSL has no SHA-256"};
}

sha256_stream& sha256_stream::add(std::string_view bytes) {
  EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size());
  return *this;
}

std::string sha256_stream::finish() {
  std::array<unsigned char, 32> digest{};
  EVP_DigestFinal_ex(state_.get(), digest.data(), nullptr);
  std::string hex;
  boost::algorithm::hex_lower(digest, std::back_inserter(hex));
  return hex;
}

std::string canonical_json(json value) {
  unify_numbers(value);
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

bool is_sha256(std::string_view text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace bulkhead

#include "base/digest.hpp"

// OpenSSL's newer interface would put all of that library into the programs that link it
// statically.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <array>
#include <boost/algorithm/hex.hpp>
#include <cmath>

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

sha256_stream::sha256_stream() : state_(std::make_unique<SHA256_CTX>()) {
  SHA256_Init(state_.get());
}

sha256_stream::~sha256_stream() = default;

sha256_stream& sha256_stream::add(std::string_view bytes) {
  SHA256_Update(state_.get(), bytes.data(), bytes.size());
  return *this;
}

std::string sha256_stream::finish() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Final(digest.data(), state_.get());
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

#include "base/random_id.hpp"

#include <unistd.h>

#include "base/descriptor.hpp"

namespace bulkhead::os {

std::string random_token(std::size_t length) {
  constexpr std::string_view alphabet = "0123456789abcdefghjkmnpqrstvwxyz";
  std::string token(length, '\0');
  checked(::getentropy(token.data(), token.size()), "getentropy");
  for (auto& byte : token) byte = alphabet[static_cast<unsigned char>(byte) % alphabet.size()];
  return token;
}

}  // namespace bulkhead::os

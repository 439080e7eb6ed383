#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/json.hpp"

struct SHA256state_st;

namespace bulkhead {

class sha256_stream {
 public:
  sha256_stream();
  sha256_stream(const sha256_stream&) = delete;
  sha256_stream& operator=(const sha256_stream&) = delete;
  ~sha256_stream();

  sha256_stream& add(std::string_view bytes);
  /// As 64 hex digits.
  std::string finish();

 private:
  std::unique_ptr<SHA256state_st> state_;
};

inline std::string sha256(std::string_view bytes) {
  return sha256_stream{}.add(bytes).finish();
}

/// Sorted keys, no white space, and no fraction or exponent in a whole number.
std::string canonical_json(json value);

inline std::string hash_of(const json& value) {
  return sha256(canonical_json(value));
}

bool is_sha256(std::string_view text);

}  // namespace bulkhead

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "features/host/settings/host_settings.hpp"

struct _cjose_jwk_int;

namespace bulkhead {

/// An identity provider's public keys.
class key_set {
 public:
  key_set() = default;

  /// From a JWKS. Keys of other kinds and uses are skipped. Throws `std::runtime_error` if none is
  /// left.
  explicit key_set(std::string_view document);

  /// Reads the file or asks the URL. Blocks, and throws `std::runtime_error`.
  static key_set load(const oauth_settings& source);

  std::size_t size() const { return keys_.size(); }

  /// `id` and `algorithm` are from the token's header, and the settings accept that algorithm.
  /// An empty `id` tries every key that suits it.
  bool verifies(const std::string& id, const std::string& algorithm, std::string_view token) const;

 private:
  struct key {
    std::string id;
    std::string algorithm;  // Empty for an RSA key that names none.
    std::shared_ptr<_cjose_jwk_int> handle;
  };

  std::vector<key> keys_;
};

}  // namespace bulkhead

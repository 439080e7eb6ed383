#pragma once

/// The authority that one workspace's commands trust, by which the gate opens their TLS.

#include <openssl/types.h>

#include <memory>
#include <string>

namespace bulkhead::gate {

using certificate = std::shared_ptr<X509>;
using private_key = std::shared_ptr<EVP_PKEY>;

class authority {
 public:
  /// It is made first if the sandbox's folder has none. Throws `std::runtime_error`.
  explicit authority(const std::string& folder);

  /// For a name or an address, and for `servers_key`.
  certificate certify(const std::string& server) const;
  const private_key& servers_key() const { return servers_key_; }

 private:
  private_key key_;
  certificate own_;
  private_key servers_key_;
};

}  // namespace bulkhead::gate

#pragma once

#include <string>
#include <vector>

#include "features/host/oauth/key_set.hpp"

namespace bulkhead {

/// The names are logged.
enum class jwt_status {
  valid,
  malformed,
  algorithm,
  signature,
  issuer,
  audience,
  expired,
  not_yet_valid,
  subject,
  scope
};
std::string_view name_of(jwt_status status);

/// `resource` is the tenant's URL, and `subjects` those who may act as it. `scope` is the status
/// only if all else is in order.
jwt_status check_jwt(std::string_view token, const key_set& keys, const oauth_settings& rules,
                     const std::string& resource, const std::vector<std::string>& subjects);

/// The last step of that, once the signature is known to be good.
jwt_status check_claims(const json& claims, const oauth_settings& rules,
                        const std::string& resource, const std::vector<std::string>& subjects);

}  // namespace bulkhead

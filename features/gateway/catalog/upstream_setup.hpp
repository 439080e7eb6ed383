#pragma once

#include <stop_token>
#include <variant>

#include "features/gateway/catalog/manifest.hpp"
#include "features/gateway/catalog/policy.hpp"
#include "features/gateway/oauth/login.hpp"
#include "governance/redaction.hpp"
#include "messages/job.hpp"

namespace bulkhead {

struct remote_server {
  http::url url;
  http::header_list credentials;
  std::optional<oauth::login> login;  // The user's, unless a credential stands in its place.
};

/// All that it takes to reach an outside server, with just what its policy gives.
struct upstream_setup {
  std::variant<launch, remote_server> way;
  redactor secrets;
  bool may_ask_user = false;
};

struct upstream_folders {
  std::filesystem::path package_copies;
  std::string sandbox;
  std::filesystem::path data;  // In place of those two, for a server that keeps data.
  std::filesystem::path login;
};

/// A server that has not been approved is given made-up secrets.
enum class secret_values { real, made_up };

/// Reads the secrets, and hashes and copies the package, so it blocks. It runs nothing.
/// Throws `std::runtime_error` for trouble that may pass.
std::variant<upstream_setup, finding> set_up_upstream(const manifest& described,
                                                      const upstream_policy& policy,
                                                      const settings& resolved,
                                                      const upstream_folders& folders,
                                                      const std::stop_token& stop = {},
                                                      secret_values given = secret_values::real);

}  // namespace bulkhead

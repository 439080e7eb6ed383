#pragma once

#include <stop_token>

#include "features/gateway/oauth/login.hpp"

namespace bulkhead::oauth {

struct login_choices {
  client_identity client;  // With no id, one is registered.
  std::uint16_t port = 0;  // Of the loopback, to which the browser comes back.
  std::optional<std::string> scope;
};

/// Sends the user to the server's provider, by the code flow with PKCE, and keeps what that grants
/// in the file. Returns the issuer. Throws `failure`.
std::string log_in(const http::url& server, const std::filesystem::path& file,
                   login_choices choices, const std::stop_token& stop);

}  // namespace bulkhead::oauth

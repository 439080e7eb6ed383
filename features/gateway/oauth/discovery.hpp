#pragma once

#include "features/gateway/oauth/requests.hpp"

namespace bulkhead::oauth {

/// Who gives out tokens for one MCP server.
struct provider {
  std::string issuer;
  std::string resource;  // What it calls that server.
  std::string scope;
  http::url authorization_endpoint;
  http::url token_endpoint;
  std::optional<http::url> registration_endpoint;
  bool names_itself = false;  // Its redirects have `iss`.
  bool wants_secret_posted = false;
};

/// Of a `WWW-Authenticate` header. Empty if it has none of that name.
std::string parameter_of(const std::string& challenge, const char* name);

/// By RFC 9728 and RFC 8414, as MCP has them. It blocks, and throws `std::runtime_error`.
provider discover_provider(const http::url& server);

}  // namespace bulkhead::oauth

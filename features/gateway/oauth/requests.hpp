#pragma once

/// Requests to an authorization server. They block, and throw `std::runtime_error`.

#include <map>

#include "messages/http.hpp"

namespace bulkhead::oauth {

using form = std::map<std::string, std::string>;

std::string encode(const form& fields);

struct answer {
  unsigned status;
  json fields;  // Null unless the body is a JSON object.

  /// For an error's message.
  std::string cause() const;
};

answer send(const http::url& to, http::request request);

/// What a token endpoint knows us by.
struct client_identity {
  std::string id;
  std::string secret;         // Empty for a public client.
  bool posts_secret = false;  // In the form, and not as Basic authentication.
};

answer ask_for_tokens(const http::url& endpoint, const client_identity& client, form grant);

}  // namespace bulkhead::oauth

#pragma once

#include "transport/http/exchange.hpp"

namespace bulkhead {

/// The names that a server has besides those of loopback, and the pages that may call it.
struct origin_rules {
  http::authority listen;
  std::optional<http::url> public_url;
  std::vector<std::string> allowed_hosts;
  std::vector<std::string> allowed_origins;
  const char* wrong_name = "The Host header does not name this server.";
  const char* wrong_origin = "This Origin may not call this server.";
};

/// Keeps web pages out, also one that has pointed its own name at our address, and answers the
/// preflights of those that are let in. False if it has answered the request.
bool passes_origin_checks(http_exchange& exchange, const origin_rules& rules);

}  // namespace bulkhead

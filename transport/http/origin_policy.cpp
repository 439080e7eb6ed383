#include "transport/http/origin_policy.hpp"

#include <algorithm>

namespace bulkhead {
namespace {

bool is_our_name(const http::authority& asked, const origin_rules& rules) {
  return asked.is_loopback() || asked.host == rules.listen.host ||
         (rules.public_url && asked.host == rules.public_url->authority.host) ||
         std::count(rules.allowed_hosts.begin(), rules.allowed_hosts.end(), asked.host) > 0;
}

}  // namespace

bool passes_origin_checks(http_exchange& exchange, const origin_rules& rules) {
  const auto& headers = exchange.request.headers;
  const auto host = http::authority::parse(headers.get("Host").value_or(""));
  if (!host || !is_our_name(*host, rules)) {
    exchange.respond(http::refusal(host ? 403 : 400, rules.wrong_name));
    return false;
  }
  const auto written = headers.get("Origin");
  if (!written) return true;
  const auto origin = http::url::parse(*written);
  if (origin && (origin->authority == *host || origin == rules.public_url)) return true;
  if (!origin || std::count(rules.allowed_origins.begin(), rules.allowed_origins.end(),
                            origin->origin()) == 0) {
    exchange.respond(http::refusal(403, rules.wrong_origin));
    return false;
  }
  exchange.added_headers = {
      {"Access-Control-Allow-Origin", origin->origin()},
      {"Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate, Retry-After"}};
  if (exchange.request.method != "OPTIONS") return true;
  exchange.respond({204,
                    {{"Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE"},
                     {"Access-Control-Allow-Headers", "Authorization, *"}}});
  return false;
}

}  // namespace bulkhead

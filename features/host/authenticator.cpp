#include "features/host/authenticator.hpp"

#include <fmt/core.h>

#include "features/host/oauth/jwt.hpp"

namespace bulkhead {
namespace {

std::string path_of(std::string_view tenant) {
  return fmt::format("/t/{}/mcp", tenant);
}

}  // namespace

void authenticator::configure(std::string origin, std::shared_ptr<key_source> oauth) {
  origin_ = std::move(origin);
  oauth_ = std::move(oauth);
}

bool authenticator::admits(http_exchange& exchange, std::string_view name,
                           const tenant_identity* tenant, const std::function<void()>& again) {
  if (tenant != nullptr && tenant->is_anonymous) return true;
  const auto token = exchange.request.headers.bearer_token();
  if (token.empty()) return refuse(exchange, name, "no_token", tenant);
  if (token.starts_with(token_prefix) || !oauth_) {
    const auto found = tokens_.find(token);
    if (!found) return refuse(exchange, name, "bad_token", tenant);
    if (!found->is_active())
      return refuse(exchange, name, fmt::format("{}_token", found->state()), tenant);
    return (tenant != nullptr && found->is_for(tenant->id)) ||
           refuse(exchange, name, "wrong_tenant", tenant);
  }
  const auto keys = oauth_->keys();
  const auto status =
      check_jwt(token, *keys, oauth_->rules, origin_ + path_of(name),
                tenant != nullptr ? tenant->oauth_subjects : std::vector<std::string>{});
  const auto advice = review_keys(*keys, status == jwt_status::signature, again);
  if (advice == key_source::advice::wait) return false;
  if (advice == key_source::advice::give_up) {
    exchange.respond(
        http::refusal(503, "The identity provider's keys cannot be had.", {{"Retry-After", "5"}}));
    return false;
  }
  return status == jwt_status::valid || refuse(exchange, name, name_of(status), tenant);
}

/// `again` holds a request, and so must not leave this loop.
key_source::advice authenticator::review_keys(const key_set& tried, bool has_unknown_signer,
                                              const std::function<void()>& again) {
  retries own{again};
  const auto wake = [&loop = loop_, weak = std::weak_ptr{awaiting_keys_}, place = own.begin()] {
    loop.post([weak, place] {
      const auto all = weak.lock();
      if (!all) return;
      const auto retry = std::move(*place);
      all->erase(place);
      retry();
    });
  };
  const auto advice = oauth_->review(tried, has_unknown_signer, wake);
  if (advice == key_source::advice::wait) awaiting_keys_->splice(awaiting_keys_->end(), own);
  return advice;
}

bool authenticator::refuse(http_exchange& exchange, std::string_view name, std::string_view cause,
                           const tenant_identity* tenant) const {
  json fields{{"cause", cause}};
  if (tenant != nullptr) fields["tenant"] = name;
  log_.write("auth_refused", fields);

  const bool lacks_scope = cause == name_of(jwt_status::scope);
  std::string challenge = R"(Bearer realm="bulkhead")";
  if (cause != "no_token")
    challenge += lacks_scope ? R"(, error="insufficient_scope")" : R"(, error="invalid_token")";
  if (oauth_) {
    challenge += fmt::format(
        R"(, resource_metadata="{}/.well-known/oauth-protected-resource{}", scope="{}")", origin_,
        path_of(name), oauth_->rules.scope);
  }
  exchange.respond(http::refusal(lacks_scope ? 403 : 401,
                                 lacks_scope
                                     ? "The token lacks the scope " + oauth_->rules.scope + '.'
                                     : "Send a valid token for this tenant, as Authorization: "
                                       "Bearer TOKEN. `bulkhead token create TENANT` makes one.",
                                 {{"WWW-Authenticate", challenge}}));
  return false;
}

std::optional<std::string> authenticator::admin_behind(const http::request& request) {
  const auto found = tokens_.find(request.headers.bearer_token());
  if (!found || !found->is_active() || found->tenant) return std::nullopt;
  return "admin " + found->id + (found->name ? " (" + *found->name + ')' : "");
}

std::optional<json> authenticator::resource_metadata(std::optional<std::string_view> tenant) const {
  if (!oauth_) return std::nullopt;
  return json{{"resource", origin_ + (tenant ? path_of(*tenant) : "")},
              {"authorization_servers", json::array({oauth_->rules.issuer})},
              {"scopes_supported", json::array({oauth_->rules.scope})},
              {"bearer_methods_supported", json::array({"header"})}};
}

}  // namespace bulkhead

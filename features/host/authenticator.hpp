#pragma once

#include "actors/runtime.hpp"
#include "features/host/oauth/key_source.hpp"
#include "governance/tokens.hpp"
#include "storage/registry.hpp"
#include "transport/http/exchange.hpp"

namespace bulkhead {

/// Decides who a request is from. A revocation holds from the next request.
class authenticator {
 public:
  authenticator(runtime& actors, const registry& grants) : actors_(actors), tokens_(grants) {}

  /// `origin` is the URL by which clients know the host.
  void configure(std::string origin, const std::optional<oauth_settings>& oauth);

  /// `tenant` is null if none has that name, which the client cannot tell from a wrong token.
  /// If false, the request has been answered, or `again` will be called when it can be decided.
  bool admits(http_exchange& exchange, std::string_view name, const tenant_identity* tenant,
              const std::function<void()>& again);

  /// Names the admin whose token it has, for the audit chain.
  std::optional<std::string> admin_behind(const http::request& request);
  bool is_admin(const http::request& request) { return admin_behind(request).has_value(); }

  /// RFC 9728, of a tenant that need not exist, or of the host. Empty without OAuth.
  std::optional<json> resource_metadata(std::optional<std::string_view> tenant) const;

 private:
  bool refuse(http_exchange& exchange, std::string_view name, std::string_view cause,
              const tenant_identity* tenant) const;

  runtime& actors_;
  token_finder tokens_;
  std::string origin_;
  std::shared_ptr<key_source> oauth_;
  os::worker_pool fetcher_{2};
  os::offloader background_{actors_.loop, fetcher_};
};

}  // namespace bulkhead

#pragma once

#include <list>

#include "base/event_loop.hpp"
#include "features/host/oauth/key_source.hpp"
#include "governance/tokens.hpp"
#include "storage/registry.hpp"
#include "transport/http/exchange.hpp"

namespace bulkhead {

/// Decides who a request is from. A revocation holds from the next request. Each loop has one.
class authenticator {
 public:
  authenticator(os::event_loop& loop, os::event_log& log, const registry& grants)
      : loop_(loop), log_(log), tokens_(grants) {}

  /// `origin` is the URL by which clients know the host. `oauth` may be null.
  void configure(std::string origin, std::shared_ptr<key_source> oauth);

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
  using retries = std::list<std::function<void()>>;

  key_source::advice review_keys(const key_set& tried, bool has_unknown_signer,
                                 const std::function<void()>& again);
  bool refuse(http_exchange& exchange, std::string_view name, std::string_view cause,
              const tenant_identity* tenant) const;

  os::event_loop& loop_;
  os::event_log& log_;
  token_finder tokens_;
  std::string origin_;
  std::shared_ptr<key_source> oauth_;
  const std::shared_ptr<retries> awaiting_keys_ = std::make_shared<retries>();
};

}  // namespace bulkhead

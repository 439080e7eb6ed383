#pragma once

#include "features/host/authenticator.hpp"
#include "features/host/hosted_tenant.hpp"
#include "features/host/previews/address.hpp"

namespace bulkhead {

/// Leads a tenant to the ports of its own jobs. A program shows the tenant's token, and a browser a
/// cookie that it got from a link. The job sees neither.
class previews {
 public:
  previews(loop_commons& home, authenticator& guard) : home_(home), guard_(guard) {}

  /// False, with nothing done, unless the request is for a preview's host. `again` is as in
  /// `authenticator::admits`.
  bool answer(const exchange_ptr& exchange, const std::function<void()>& again);

  /// `/t/NAME/previews/PORT`, for a request whose sender has been admitted.
  http::response make_link(const http::request& request, const tenant_identity& tenant,
                           std::string_view port) const;

 private:
  /// Null if none that is served has its previews at that label.
  hosted_tenant* tenant_behind(const std::string& label) const;
  std::string key_for(const preview_address& address, std::int64_t expiry_s) const;
  bool opens(std::string_view key, const preview_address& address) const;
  http::response follow_link(const http::request& request, const preview_address& address) const;
  void lead_in(const exchange_ptr& exchange, hosted_tenant& tenant, std::uint16_t port,
               bool shows_token);

  loop_commons& home_;
  host_commons& host_ = home_.host;
  authenticator& guard_;
  std::list<std::pair<exchange_ptr, os::subscription>> visits_;
  os::offloader connector_{home_.loop.events, host_.preview_threads};
};

/// What the job is sent. If it `shows_token`, its `Authorization` is ours whatever its form.
http::request without_credentials(http::request request, bool shows_token);

}  // namespace bulkhead

#pragma once

#include "features/host/admin.hpp"
#include "features/host/authenticator.hpp"
#include "features/host/hosted_tenant.hpp"
#include "transport/http/health.hpp"
#include "transport/http/server.hpp"

namespace bulkhead {

/// Many tenants behind one listener. For the loop's thread only. docs/host.md lists its routes.
class host {
 public:
  /// It listens from now on, and serves while the loop runs. The last two are from
  /// `resolve_tenants`.
  host(runtime& actors, const state_folder& state, const os::keeper_program& keeper,
       const registry& grants, cli::part_list parts, const settings& resolved,
       const tenant_troubles& troubles);
  host(const host&) = delete;
  host& operator=(const host&) = delete;
  ~host();

  http::authority address() const { return server_->address(); }

  /// All but the address.
  void reconfigure(const settings& resolved, const tenant_troubles& troubles);

  /// Takes no more calls, and stops the loop once those that are open have been answered. After
  /// `host.drain_ms`, or when this is called again, they are stopped.
  void drain();

 private:
  void handle(const exchange_ptr& exchange);
  void route(const exchange_ptr& exchange);
  void serve_tenant(const exchange_ptr& exchange, std::string_view name);
  void stop_calls();

  host_commons commons_;
  std::vector<std::weak_ptr<hosted_tenant>> retired_;  // With calls that have yet to end.
  std::map<std::string, tenant_identity, std::less<>> suspended_;  // Their roots do not resolve.
  health_routes health_;
  authenticator authenticator_;
  std::optional<http_server> server_;
  admin_routes admin_;
  os::subscription drain_timer_;
  std::shared_ptr<void> alive_ = std::make_shared<bool>();
};

}  // namespace bulkhead

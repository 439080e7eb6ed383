#pragma once

#include "features/host/admin.hpp"
#include "features/host/api/file_routes.hpp"
#include "features/host/api/tenant_api.hpp"
#include "features/host/previews/previews.hpp"
#include "transport/http/health.hpp"
#include "transport/http/server.hpp"

namespace bulkhead {

/// Many tenants behind one listener. For the loop's thread only. docs/host.md and
/// docs/workspaces.md have its routes.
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
  void route(const exchange_ptr& exchange, const std::function<void()>& again);
  /// Null if the request has been answered, or `again` will be called.
  std::shared_ptr<hosted_tenant> admitted(const exchange_ptr& exchange, std::string_view name,
                                          const std::function<void()>& again);
  std::function<void()> retry_of(const exchange_ptr& exchange);
  void stop_calls();

  host_commons commons_;
  health_routes health_;
  authenticator authenticator_;
  std::optional<http_server> server_;
  admin_routes admin_;
  file_routes files_{commons_};  // Before the roster, whose end cuts transfers off.
  roster roster_;
  tenant_api api_{commons_, roster_, authenticator_};
  previews previews_{commons_, roster_, authenticator_};
  os::subscription drain_timer_;
  std::shared_ptr<void> alive_ = std::make_shared<bool>();
};

}  // namespace bulkhead

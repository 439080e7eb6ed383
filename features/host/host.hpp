#pragma once

#include "app/server.hpp"
#include "features/host/admin.hpp"
#include "features/host/api/tenant_api.hpp"
#include "transport/http/health.hpp"
#include "transport/http/server.hpp"

namespace bulkhead {

/// Many tenants behind one listener. The main loop takes connections and answers the host's own
/// routes, and this is for its thread only. docs/host.md and docs/workspaces.md have the routes.
class host {
 public:
  /// It listens from now on, and serves while the loop runs. The last two are from
  /// `resolve_tenants`.
  host(cli::server_base& server, const cli::opened_state& state, cli::part_list parts,
       const std::optional<os::id_range>& ids, const settings& resolved,
       const tenant_troubles& troubles);
  host(const host&) = delete;
  host& operator=(const host&) = delete;
  ~host();

  http::authority address() const { return server_.address(); }

  /// All but the address and the number of loops.
  void reconfigure(const settings& resolved, const tenant_troubles& troubles);

  /// Takes no more calls, and stops the loop once those that are open have been answered. After
  /// `host.drain_ms`, or when this is called again, they are stopped.
  void drain();

 private:
  void handle(const exchange_ptr& exchange);
  void route(const exchange_ptr& exchange);
  void follow_oauth(const std::optional<oauth_settings>& oauth);
  void visit_tenants(void (hosted_tenant::*action)()) const;
  void stop_calls();

  host_commons commons_;
  host_setup setup_;
  health_routes health_;
  os::worker_pool key_fetcher_{2};
  std::shared_ptr<key_source> keys_;
  authenticator authenticator_;
  http_server server_;
  tenant_loops loops_{commons_, setup_, server_};
  admin_routes admin_{commons_, setup_, loops_, server_};
  roster roster_;
  tenant_api api_{commons_, setup_, loops_, roster_, authenticator_};
  os::subscription drain_timer_;
};

}  // namespace bulkhead

#pragma once

#include "features/host/api/file_routes.hpp"
#include "features/host/previews/previews.hpp"
#include "features/host/tenants/housekeeper.hpp"

namespace bulkhead {

/// The tenants on one loop, and the routes that lead to them. For that loop's thread only.
class tenant_loop {
 public:
  struct neighbours {
    /// Passes a request on and gives true, unless it is for this loop.
    std::function<bool(http_exchange&, const host_rules&)> pass_on;
    /// Leads to calls of `note_sessions_counted` and `note_sessions_shed`.
    std::function<void()> shed_sessions;
  };

  tenant_loop(host_commons& host, actor_loop& loop, neighbours others);
  tenant_loop(const tenant_loop&) = delete;
  tenant_loop& operator=(const tenant_loop&) = delete;
  ~tenant_loop();

  void configure(const host_rules& rules, std::shared_ptr<key_source> keys);
  void handle(const exchange_ptr& exchange);

  /// Each of these three takes the place of whichever tenant had that name.
  void serve(tenant_settings resolved);
  /// Its tokens get 503.
  void suspend(const tenant_identity& who);
  /// Gives the tenant, which lasts until its last request is answered.
  std::weak_ptr<hosted_tenant> retire(const std::string& name);

  /// Null unless it is served.
  hosted_tenant* find(std::string_view name) const;
  /// Also of one that is suspended.
  const tenant_identity* identity_of(std::string_view name) const;
  const auto& tenants() const { return commons_.tenants; }

  void note_sessions_counted() { awaiting_shedding_ = std::exchange(awaiting_count_, {}); }
  void note_sessions_shed();
  call_metrics& metrics() { return commons_.metrics; }
  housekeeper& housekeeping() { return housekeeper_; }

 private:
  void route(const exchange_ptr& exchange, const std::function<void()>& again);
  /// Null if the request has been answered, or `again` will be called.
  hosted_tenant* admitted(const exchange_ptr& exchange, std::string_view name,
                          const std::function<void()>& again);

  const neighbours others_;
  loop_commons commons_;
  std::map<std::string, tenant_identity, std::less<>> suspended_;
  std::vector<std::weak_ptr<hosted_tenant>> retired_;  // With calls that have yet to end.
  std::vector<std::function<void()>> awaiting_count_;
  std::vector<std::function<void()>> awaiting_shedding_;
  authenticator authenticator_;
  file_routes files_{commons_};
  previews previews_{commons_, authenticator_};
  housekeeper housekeeper_{commons_};
};

}  // namespace bulkhead

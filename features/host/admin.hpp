#pragma once

#include "features/host/hosted_tenant.hpp"
#include "transport/http/server.hpp"

namespace bulkhead {

/// `/metrics` and `/console`.
class admin_routes {
 public:
  admin_routes(host_commons& host, const http_server& server) : host_(host), server_(server) {}

  static bool covers(std::string_view path);
  void answer(const exchange_ptr& exchange, bool is_admin);

 private:
  /// Goes on with the overview, which lacks the jobs if the store did not answer.
  void survey(bool lists_jobs, std::function<void(const json&)> then);
  json overview(const json& stored) const;
  void act_on_job(const exchange_ptr& exchange);

  host_commons& host_;
  const http_server& server_;
  const steady_clock::time_point started_at_ = steady_clock::now();
  std::shared_ptr<void> alive_ = std::make_shared<bool>();
};

}  // namespace bulkhead

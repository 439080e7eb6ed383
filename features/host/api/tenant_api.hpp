#pragma once

#include "features/host/authenticator.hpp"
#include "features/host/tenants/roster.hpp"

namespace bulkhead {

/// The routes under `/v1`, which openapi.json describes.
class tenant_api {
 public:
  tenant_api(host_commons& host, const host_setup& setup, tenant_loops& loops, roster& tenants,
             authenticator& guard)
      : host_(host), setup_(setup), loops_(loops), roster_(tenants), guard_(guard) {}

  static bool covers(std::string_view path) { return path.starts_with("/v1/"); }
  void answer(const exchange_ptr& exchange);

 private:
  bool is_admin(const http::request& request);
  void with_body(const exchange_ptr& exchange, std::function<void(const json&)> then);
  void make(const exchange_ptr& exchange, const json& body);
  void list(const exchange_ptr& exchange) const;
  void show(const exchange_ptr& exchange, const std::string& name);
  void change(const exchange_ptr& exchange, const std::string& name, const json& body);
  void remove(const exchange_ptr& exchange, const std::string& name);
  json fields_of(const std::string& name) const;

  host_commons& host_;
  const host_setup& setup_;
  tenant_loops& loops_;
  roster& roster_;
  authenticator& guard_;
  os::worker_pool threads_{4};
  os::offloader surveyor_{host_.actors.loop, threads_};
};

}  // namespace bulkhead

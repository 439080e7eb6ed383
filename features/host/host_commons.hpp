#pragma once

#include "actors/runtime.hpp"
#include "app/part.hpp"
#include "base/offloader.hpp"
#include "features/host/settings/tenancy.hpp"
#include "transport/call_metrics.hpp"

namespace bulkhead {

class hosted_tenant;

/// What a host's tenants share.
struct host_commons {
  std::string url_of(std::string_view tenant) const {
    return origin + "/t/" + std::string{tenant} + "/mcp";
  }

  runtime& actors;
  const state_folder& state;
  const os::keeper_program& keeper;
  cli::part_list parts;
  host_settings rules;
  std::string origin;  // By which clients know the host.
  settings top_level;  // Less the host's own tables.
  std::map<std::string, std::shared_ptr<hosted_tenant>, std::less<>> tenants;
  tenant_troubles troubles;
  call_metrics metrics;
  std::size_t sessions = 0;
  std::size_t open_requests = 0;
  std::size_t busy_tenants = 0;  // Those with an open request.
  bool is_draining = false;
  std::function<void(const std::string& tenant)> on_activity;
  os::worker_pool parsing_threads{4};
};

}  // namespace bulkhead

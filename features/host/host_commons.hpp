#pragma once

#include "actors/runtime.hpp"
#include "app/part.hpp"
#include "base/offloader.hpp"
#include "base/random_id.hpp"
#include "features/host/loops/tenant_directory.hpp"
#include "features/host/settings/tenancy.hpp"
#include "transport/call_metrics.hpp"

namespace bulkhead {

class hosted_tenant;

/// A host's settings, as of its last reload. Each loop has a copy.
struct host_rules : host_settings {
  std::string url_of(std::string_view tenant) const {
    return origin + "/t/" + std::string{tenant} + "/mcp";
  }

  std::string origin;  // By which clients know the host.
};

/// What all of a host's loops share. Thread-safe.
struct host_commons {
  static constexpr std::size_t max_transfers = 256;

  /// A host that drains waits for each request that is begun to be ended.
  void begin_request() { ++open_requests; }
  void end_request() {
    if (--open_requests == 0 && is_draining) actors.loop.stop();
  }

  runtime& actors;
  const state_folder& state;
  const registry& grants;
  const os::keeper_program& keeper;
  const cli::part_list parts;
  tenant_directory directory;
  const std::string preview_secret = os::random_token(52);  // So links end with the process.

  std::atomic<std::size_t> sessions = 0;
  std::atomic<std::size_t> open_requests = 0;
  std::atomic<std::size_t> busy_tenants = 0;  // Those with an open request.
  std::atomic<std::size_t> transfers = 0;
  std::atomic<bool> is_draining = false;

  os::worker_pool parsing_threads{4};
  os::worker_pool transfer_threads{max_transfers};
  os::worker_pool preview_threads{8};
  os::worker_pool limiting_thread{1};
  os::worker_pool booking_thread{1};  // So whatever follows a booking finds it done.
};

/// What the main loop knows of the settings. For its thread only.
struct host_setup {
  host_rules rules;
  settings top_level;  // Less the host's own tables.
  tenant_troubles troubles;
};

/// What the tenants on one loop share. For its thread only.
struct loop_commons {
  host_commons& host;
  actor_loop& loop;
  /// Goes on once the host has no more sessions than it may.
  const std::function<void(std::function<void()> then)> shed_sessions;
  host_rules rules;
  std::map<std::string, std::shared_ptr<hosted_tenant>, std::less<>> tenants;
  call_metrics metrics;
  std::function<void(const std::string& tenant)> on_activity;
};

}  // namespace bulkhead

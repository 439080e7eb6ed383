#pragma once

/// The wiring of the subcommands that run actors. Members are in the order of their dependence.

#include <string>

#include "actors/runtime.hpp"
#include "app/part.hpp"
#include "app/startup.hpp"
#include "transport/stdio_server.hpp"

namespace bulkhead::cli {

/// From now on, a thread that a stalled disk holds delays the exit by seconds at most.
/// Returns `status`.
int exit_soon_with(int status);

struct opened_state {
  explicit opened_state(const settings& chosen)
      : folder(chosen.state_dir), jobs(folder, chosen.runner_kinds), grants(folder) {}

  state_folder folder;
  job_store jobs;
  registry grants;
};

/// The tenant of the first root, which takes over the jobs that a sandboxed 0.2.0 kept apart.
std::string join_workspace(opened_state& state, const settings& chosen);

struct server_options {
  std::string tenant;
  std::string keeper = installed_keeper();
  bool logs_to_stderr = false;
  bool drives_jobs = true;
  bool has_standby = true;
  tool_set special_tools;
};

/// A running actor tree, with no tenant yet.
struct server_base {
  server_base(part_list parts, const settings& chosen, opened_state& state,
              const server_options& options);

  os::event_loop loop;
  os::event_log log;
  os::keeper_program keeper;
  standby successor;
  runtime actors;
};

/// With one workspace, and one connection to it.
struct workspace_server : server_base {
  workspace_server(part_list parts, const settings& chosen, opened_state& state,
                   const server_options& options);

  std::shared_ptr<tenant_group> tenant;
  connection client;
};

/// Serves MCP on the streams, and logs the start, with `facts`, and the stop. Returns the exit
/// status.
int serve_until_stopped(workspace_server& server, stdio_streams streams, json facts);

}  // namespace bulkhead::cli

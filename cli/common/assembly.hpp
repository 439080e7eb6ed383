#pragma once

/// The wiring that every subcommand shares. Members are in the order of their dependence.

#include <string>

#include "actors/runtime.hpp"
#include "os/user.hpp"
#include "transport/stdio_server.hpp"

namespace bulkhead::cli {

void become_chosen_user(const settings& chosen, os::user_change extent);

/// For commands that only look: root would leave files there that its owner cannot open.
void require_own_state_folder(const settings& chosen);

void make_room_for_descriptors(const settings& chosen);

/// Reads the settings, and becomes the user that they name.
settings adopt_settings(const settings_flags& flags);

/// The same, for a command that has no workspace. A root or a secret that has gone is no obstacle.
settings settings_for_state(settings_flags flags);

/// Beside this program, in an installation as in the build tree.
std::string installed_helper(std::string_view name);
inline std::string installed_keeper() {
  return installed_helper("bulkhead-keeper");
}

/// From now on, a thread that a stalled disk holds delays the exit by seconds at most.
/// Returns `status`.
int exit_soon_with(int status);

struct opened_state {
  explicit opened_state(const settings& chosen)
      : folder(chosen.state_dir), jobs(folder), grants(folder) {}

  state_folder folder;
  job_store jobs;
  registry grants;
};

struct assembly_options {
  std::string tenant;
  std::string keeper = installed_keeper();
  bool logs_to_stderr = false;
  bool drives_jobs = true;
  tool_set special_tools;
};

/// A running actor tree, with no tenant yet.
struct machinery {
  machinery(const settings& chosen, opened_state& state, const assembly_options& options);

  os::event_loop loop;
  os::event_log log;
  os::keeper_program keeper;
  runtime actors;
};

/// With one workspace, and one connection to it.
struct assembly : machinery {
  assembly(const settings& chosen, opened_state& state, const assembly_options& options);

  std::shared_ptr<tenant_group> tenant;
  connection client;
};

/// Serves MCP on the streams, and logs the start, with `facts`, and the stop. Returns the exit
/// status.
int serve_until_stopped(assembly& server, stdio_streams streams, json facts);

}  // namespace bulkhead::cli

#include "app/server.hpp"

#include <malloc.h>
#include <unistd.h>

#include <csignal>

#include "app/options.hpp"

namespace bulkhead::cli {

int exit_soon_with(int status) {
  constexpr unsigned patience_seconds = 3;
  static volatile std::sig_atomic_t exit_status;
  exit_status = status;
  std::signal(SIGALRM, [](int) { ::_exit(exit_status); });
  ::alarm(patience_seconds);
  return status;
}

std::string join_workspace(opened_state& state, const settings& chosen) {
  auto tenant = workspace_tenant(chosen.roots.front());
  try {
    state.jobs.take_over_sandboxed(sandbox_id(chosen.roots.front()), tenant);
  } catch (const std::exception&) {
    // A store that fails must not stop the start. The next server tries again.
  }
  return tenant;
}

server_base::server_base(part_list parts, const settings& chosen, opened_state& state,
                         const server_options& options)
    : log({state.folder.logs(), chosen.log.max_file_bytes, options.logs_to_stderr}),
      keeper(options.keeper),
      successor(chosen, options.keeper),
      actors(loop, log, state.jobs, options.has_standby ? &successor : nullptr) {
  for (const auto attach : hooks_of(parts, &part::attach)) attach(*this, chosen, state);
}

workspace_server::workspace_server(part_list parts, const settings& chosen, opened_state& state,
                                   const server_options& options)
    : server_base(parts, chosen, state, options),
      tenant(actors.add_tenant({options.tenant, chosen, state.folder, keeper, &state.grants},
                               {options.drives_jobs, options.special_tools})),
      client(log, tenant, {}) {
  actors.expect_calls(chosen.limits.max_concurrent);
}

int serve_until_stopped(workspace_server& server, stdio_streams streams, json facts) {
  const auto& place = server.tenant->place;
  facts.update({{"tenant", place.tenant}, {"version", mcp::server_version}, {"pid", ::getpid()}});
  server.log.write("server_start", facts);
  // By then a client has listed the tools, and that has left half of the heap unused.
  const auto tidying = server.loop.after(milliseconds{500}, [] { ::malloc_trim(0); });
  const auto reason =
      serve_stdio(server.loop, server.client, place.settings.limits, std::move(streams));
  server.log.write("server_stop", {{"tenant", place.tenant},
                                   {"reason", reason},
                                   {"dropped_log_lines", server.log.dropped_lines()}});
  return exit_soon_with(server.actors.has_failed() ? exit_failed : exit_done);
}

}  // namespace bulkhead::cli

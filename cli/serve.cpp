#include <unistd.h>

#include "app/chaos_flags.hpp"
#include "app/server.hpp"
#include "app/terminal.hpp"
#include "cli/commands.hpp"
#include "transport/http/health.hpp"
#include "transport/http/server.hpp"
#include "transport/stdio_server.hpp"

namespace bulkhead::cli {
namespace {

struct serve_options : options {
  std::optional<std::string> health_listen;
  chaos_flags chaos;
};

constexpr std::string_view terminal_hint =
    "Bulkhead is waiting for an MCP client to send JSON-RPC on stdin. Ctrl-D stops it.\n"
    "A client such as Claude Code starts this command itself; `client-config` prints its entry.\n"
    "To try a tool by hand instead:\n"
    "  bulkhead call shell_run command='git status'    (in a checkout: ./dev run call ...)\n";

int serve(const serve_options& given) {
  const auto chaos = plan_from(given.chaos, given.parts);
  const auto health_address =
      given.health_listen ? std::optional{listen_address(*given.health_listen, "--health-listen")}
                          : std::nullopt;
  const bool on_terminal = ::isatty(STDIN_FILENO) != 0;
  auto streams = take_over_stdio();

  const auto chosen = adopt_settings(given.settings);
  opened_state state{chosen};
  const auto tenant = join_workspace(state, chosen);
  if (on_terminal) print_error(terminal_hint);
  streams.stop_signals = hold_stop_signals();
  workspace_server server{given.parts, chosen, state, {.tenant = tenant, .logs_to_stderr = true}};

  json started{{"profile", chosen.profile.name}, {"sandbox", chosen.sandbox.enabled}};
  health_routes health{server.actors};
  std::optional<http_server> health_server;
  if (health_address) {
    health_server.emplace(
        server.loop, *health_address, http_limits{.max_connections = 32},
        [&health](const exchange_ptr& exchange) {
          if (!health.answer(exchange))
            exchange->respond(http::refusal(404, "There are only /healthz and /readyz."));
        });
    started["listen"] = health_server->address().text();
  }
  server.actors.rehearse_failure(chaos);
  return serve_until_stopped(server, std::move(streams), std::move(started));
}

}  // namespace

void add_serve(const command& top) {
  auto& given = top.new_options<serve_options>();
  add_chaos_flags(top.add("serve", "Serve MCP on stdin and stdout", given, serve)
                      .with_workspace()
                      .option("--health-listen", "ADDRESS", &given.health_listen,
                              "Answer /healthz and /readyz there"),
                  given.chaos, given.parts);
}

}  // namespace bulkhead::cli

#include <fmt/core.h>
#include <unistd.h>

#include "app/server.hpp"
#include "app/terminal.hpp"
#include "base/child.hpp"
#include "config/launching.hpp"
#include "config/quoting.hpp"
#include "features/acp/adapter.hpp"
#include "features/acp/commands/commands.hpp"
#include "features/acp/methods.hpp"
#include "tools/jobs/job_request.hpp"

namespace bulkhead::cli {
namespace {

struct relay_options : options {
  std::vector<std::string> agent;
};

/// Outside a sandbox it is started as the editor would have started it, its keys included.
launch launch_of_agent(std::vector<std::string> words, const workspace& place) {
  words.insert(words.begin(), {"exec", "--"});
  const std::string here = std::filesystem::current_path();
  const auto& roots = place.settings.roots;
  const bool is_confined = confines_agent(place.settings);
  const bool stays_here = !is_confined || os::is_within_any(here, {roots.begin(), roots.end()});
  auto env = is_confined ? place.environment.with({}) : os::current_environment();
  std::erase_if(env, [](const auto& each) {
    return each.starts_with(fmt::format("{}=", os::job_id_variable));
  });
  return {.command = quoting::shell_words(words),
          .cwd = stays_here ? here : roots.front().string(),
          .env = std::move(env),
          .sandbox = is_confined ? std::optional{place.sandbox->current()} : std::nullopt};
}

tool_set methods_judged_by(const acp_judge& judge) {
  return {[&judge](const workspace& place) {
    auto methods = acp::file_methods(place, judge);
    if (!place.settings.profile.runs_commands) return methods;
    for (auto& each : acp::terminal_methods(place, judge)) methods.push_back(std::move(each));
    return methods;
  }};
}

std::vector<std::string> secrets_in(const settings& chosen) {
  std::vector<std::string> values;
  for (const auto& [name, each] : chosen.shell.secret_env) values.push_back(each.value);
  return values;
}

int acp_relay(const relay_options& given) {
  if (given.agent.empty()) throw usage_error{"name the agent: bulkhead acp -- AGENT [ARG...]"};
  auto streams = take_over_stdio();
  auto chosen = adopt_settings(given.settings);
  require_acp_enabled(chosen);
  chosen.limits.client_deadline = endless;  // A wait for a terminal has none.
  chosen.limits.max_calls_per_second = 0;   // Our own looks at terminals are calls too.

  opened_state state{chosen};
  state.grants.read();  // A registry that cannot be used should stop the start.
  streams.stop_signals = hold_stop_signals();
  const acp_judge judge{state.grants, chosen, location_flags(given.settings)};
  std::optional<acp::recorder> audit{std::in_place, state.grants, judge.workspace(),
                                     secrets_in(chosen)};
  workspace_server server{
      given.parts,
      chosen,
      state,
      {.tenant = join_workspace(state, chosen), .special_tools = methods_judged_by(judge)}};
  server.log.write(
      "acp_start",
      {{"tenant", judge.workspace()}, {"sandbox", chosen.sandbox.enabled}, {"pid", ::getpid()}});
  const auto ending =
      acp::run_adapter({server.actors, server.client, *server.tenant, *audit, judge},
                       launch_of_agent(given.agent, server.tenant->place), std::move(streams));
  audit.reset();  // It commits what is left, which the limit on our exit must not cut short.
  server.log.write("acp_stop", {{"tenant", judge.workspace()}, {"reason", ending.reason}});
  if (ending.trouble) {
    auto said = ending.agent_stderr;
    redactor{secrets_in(chosen)}.clean(said);
    print_error(fmt::format("{}bulkhead: the agent has ended: {}\n", said, *ending.trouble));
    if (confines_agent(chosen))
      print_error(
          "It was in the sandbox, which shows files in your home only if `sandbox.read_roots` has "
          "them.\n");
  }
  return exit_soon_with(server.actors.has_failed() || ending.trouble ? exit_failed : exit_done);
}

}  // namespace

command add_acp_relay(const command& top) {
  auto& given = top.new_options<relay_options>();
  return top.add("acp", "Stand between an editor and an ACP agent", given, acp_relay)
      .with_workspace("Confine the agent itself, and not only its commands")
      .argument("agent", &given.agent, "After --: the agent and its arguments");
}

}  // namespace bulkhead::cli

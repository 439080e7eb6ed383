#include "cli/smoke_checks.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>
#include <set>
#include <sstream>

#include "app/terminal.hpp"
#include "base/utf8.hpp"

namespace bulkhead::cli {
namespace {

constexpr milliseconds quick_refusal{3000};
constexpr std::size_t shortest_secret = 8;  // A shorter one turns up by chance.

template <class... Values>
void require(bool holds, fmt::format_string<Values...> complaint, Values&&... values) {
  if (!holds) throw std::runtime_error{fmt::format(complaint, std::forward<Values>(values)...)};
}

check_outcome lacks_tool(const smoke_fixture& test, std::string_view tool) {
  return {check_status::skip,
          fmt::format("the {} profile has no {}", test.chosen().profile.name, tool)};
}

std::set<std::string> tools_of_profile(smoke_fixture& test) {
  const state_folder state{test.state()};
  const os::keeper_program keeper{installed_keeper()};
  const workspace place{{}, test.chosen(), state, keeper};
  const toolbox offered{place};
  std::set<std::string> names;
  for (const auto& each : offered.list(mcp::tool_kind)) names.insert(each["name"]);
  return names;
}

check_outcome check_tool_list(smoke_fixture& test) {
  const auto listed = test.server().ask("tools/list");
  auto missing = tools_of_profile(test);
  const auto profile = test.chosen().profile.name;
  const bool only_reads =
      !test.chosen().profile.runs_commands && !test.chosen().profile.writes_files;
  for (const auto& tool : listed.at("tools")) {
    const std::string name = tool.at("name");
    require(!only_reads || member(member(tool, "annotations"), "readOnlyHint") == true,
            "{} only reads, yet offers {}", profile, name);
    require(missing.erase(name) == 1, "{} is listed, which {} should not offer", name, profile);
  }
  require(missing.empty(), "{} should offer {}", profile, fmt::join(missing, ", "));
  return passed(fmt::format("the {} tools of {}", listed["tools"].size(), profile));
}

check_outcome check_short_command(smoke_fixture& test) {
  if (!test.chosen().profile.runs_commands) return lacks_tool(test, "shell_run");
  const auto ran = test.server().call("shell_run", {{"command", "printf $((3 + 4))"}});
  require(member(ran, "exit_code") == 0 && member(ran, "stdout") == "7",
          "a command that prints 7 gave {}", to_line(ran));
  return passed("ran in " + readable(milliseconds{ran.at("duration_ms").get<int>()}));
}

check_outcome check_hard_maximum(smoke_fixture& test) {
  const auto too_long = (test.chosen().shell.max_timeout + milliseconds{1}).count();
  const bool runs_commands = test.chosen().profile.runs_commands;
  const auto* tool = runs_commands ? "shell_run" : "fs_search";
  auto arguments = runs_commands ? json{{"command", "true"}} : json{{"path", test.extra_root()}};
  arguments["timeout_ms"] = too_long;
  auto& server = test.server();
  const auto start = steady_clock::now();
  const auto reply = server.attempt(tool, arguments);
  const auto took = elapsed_since(start);
  require(member(member(reply.structured, "error"), "class") == "timeout_over_limit",
          "{} with timeout_ms {} was not refused as over the limit: {}", tool, too_long,
          reply.text);
  require(took < quick_refusal, "the refusal took {}", readable(took));
  return passed(fmt::format("timeout_ms {} was refused in {}", too_long, readable(took)));
}

check_outcome check_job(smoke_fixture& test) {
  if (!test.chosen().profile.runs_commands) return lacks_tool(test, "job_start");
  const auto start = steady_clock::now();
  const auto id = test.start_job("echo $((6 * 7))");
  const auto wait = std::min(test.chosen().shell.max_timeout, milliseconds{1000});
  json job;
  do {
    job = test.server().call("job_status", {{"job_id", id}, {"wait_ms", wait.count()}});
  } while (!job.contains("ended_at") && elapsed_since(start) < probed_server::patience);
  const auto output = test.server().call("job_output", {{"job_id", id}});
  require(member(job, "state") == "completed", "the job did not complete: {}", to_line(job));
  require(member(output, "text") == "42\n", "a job that prints 42 gave {}", to_line(output));
  return passed("started, completed and gave its output in " + readable(elapsed_since(start)));
}

check_outcome check_search_budget(smoke_fixture& test) {
  os::write_all(os::open_file(test.extra_root() / "a", O_WRONLY | O_CREAT).get(), "x\nx\nx\n");
  json search{{"pattern", "x"}, {"path", test.extra_root()}, {"max_results", 1}};
  const auto first = test.server().call("fs_search", search);
  require(member(first, "matches").size() == 1 && member(first, "truncated") == true &&
              first.contains("budget_hit") && first.contains("next_cursor"),
          "a search for 1 of 3 lines did not report its budget: {}", to_line(first));
  search["cursor"] = first["next_cursor"];
  const auto second = test.server().call("fs_search", search);
  require(member(second, "matches").size() == 1 && member(second["matches"][0], "line") == 2,
          "the cursor did not go on at the second line: {}", to_line(second));
  return passed(fmt::format("met its budget of {}, and the cursor went on",
                            first["budget_hit"].get<std::string>()));
}

check_outcome check_health(smoke_fixture& test) {
  const auto require_health = [](probed_server& server) {
    const auto status = server.call("runtime_status");
    for (const auto* wanted : {"ready", "healthy"}) {
      require(member(status, wanted) == true, "the server is not {}: run `bulkhead doctor`",
              wanted);
    }
  };
  require_health(test.server());
  require_health(test.start_onlooker());
  return passed("healthy and ready, also on the store in " + test.chosen().state_dir.string());
}

check_outcome check_argv(smoke_fixture& test) {
  require(test.secrets().faults.empty(), "not all secrets can be looked for: {}",
          fmt::join(test.secrets().faults, "; "));
  auto secrets = test.secrets().values;
  if (secrets.empty()) return passed("the settings name no secret");
  const auto too_short =
      std::erase_if(secrets, [](const auto& each) { return each.second.size() < shortest_secret; });
  auto& server = test.server();
  // So that a keeper and a command are among the processes.
  const auto job = test.chosen().profile.runs_commands ? test.start_job("sleep 60; :") : "";
  const auto processes = os::all_processes();
  std::vector<std::string> leaks;
  for (const auto& process : processes) {
    const auto arguments = os::command_line_of(process.pid);
    for (const auto& [key, value] : secrets) {
      if (boost::contains(arguments, value))
        leaks.push_back(fmt::format("{} in process {}", key, process.pid));
    }
  }
  if (!job.empty()) server.call("job_cancel", {{"job_id", job}});
  require(leaks.empty(), "every user can read {}: end it, and replace the secret",
          fmt::join(leaks, ", "));
  return passed(fmt::format(
      "{} looked for among {} processes{}", counted(secrets.size(), "secret"), processes.size(),
      too_short > 0 ? fmt::format("; {} too short to look for", too_short) : ""));
}

check_outcome check_restart(smoke_fixture& test) {
  test.server().ask("ping");
  auto& server = test.restart();
  server.call("runtime_status");
  server.ask("tools/list");
  for (const auto& id : test.jobs()) server.call("job_status", {{"job_id", id}});
  // A tunnel relays the handshake of each of its callers.
  server.initialize();
  server.initialize();
  server.call("runtime_status");
  require(!boost::icontains(server.standard_error(), "not initialized"),
          "the new server's stderr says \"not initialized\"");
  return passed("the new server answered with no handshake, and after two");
}

bool tells_of_lifecycle_error(const std::string& line) {
  const auto event = json::parse(line, nullptr, false);
  if (event.is_object()) {
    const auto& kind = member(event, "error_class");
    return kind == "tunnel_deadline" || kind == "tool_timeout" || kind == "stdio_lifecycle" ||
           member(event, "reason") == "output_closed";
  }
  constexpr std::array signs{"deadline", "broken pipe", "closed file", "already closed",
                             "bad file descriptor"};
  return std::any_of(signs.begin(), signs.end(),
                     [&](const char* sign) { return boost::icontains(line, sign); });
}

check_outcome check_log(smoke_fixture& test) {
  test.server();
  std::size_t count = 0;
  for (auto& server : test.all_servers()) {
    const auto status = server.stop();
    require(status.has_value(), "a server did not stop when told to");
    require(status == 0, "a server exited with status {}", *status);
    std::istringstream lines{server.standard_error()};
    for (std::string line; std::getline(lines, line); ++count) {
      require(!tells_of_lifecycle_error(line), "a server logged {}", abbreviated(line, 500));
    }
  }
  require(count > 0, "the servers logged nothing to stderr, so nothing is known");
  return passed(fmt::format("no deadline, stdio or closed-file error in {} lines", count));
}

}  // namespace

void run_smoke_checks(checklist& checks, smoke_fixture& test) {
  checks.run("tools_list", [&] { return check_tool_list(test); });
  checks.run("short_command", [&] { return check_short_command(test); });
  checks.run("hard_maximum", [&] { return check_hard_maximum(test); });
  checks.run("job_lifecycle", [&] { return check_job(test); });
  checks.run("search_budget", [&] { return check_search_budget(test); });
  checks.run("health", [&] { return check_health(test); });
  checks.run("argv_secrets", [&] { return check_argv(test); });
  checks.run("restart", [&] { return check_restart(test); });
  checks.run("clean_log", [&] { return check_log(test); });
}

}  // namespace bulkhead::cli

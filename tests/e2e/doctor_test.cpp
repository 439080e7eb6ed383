#include <fmt/core.h>

#include <csignal>

#include "base/time.hpp"
#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

/// Each as "layer: kind".
std::vector<std::string> findings_of(const check_report& doctor) {
  std::vector<std::string> found;
  for (const auto& each : doctor["findings"]) {
    CHECK_FALSE(each["next_step"].get<std::string>().empty());
    found.push_back(
        fmt::format("{}: {}", each["layer"].get<std::string>(), each["kind"].get<std::string>()));
  }
  return found;
}

std::string logged_call(timestamp end, const std::string& tool, int duration_ms,
                        json more = json::object()) {
  more.update({{"ts", iso8601(end)},
               {"event", more.contains("error_class") && !more.contains("budget_hit") ? "tool_fail"
                                                                                      : "tool_end"},
               {"tool", tool},
               {"duration_ms", duration_ms}});
  return more.dump() + '\n';
}

using strings = std::vector<std::string>;

}  // namespace

TEST_CASE("doctor on a new machine passes, and creates nothing") {
  const scratch place;
  const check_report doctor{place, {"doctor"}};
  CHECK(doctor.status == 0);
  CHECK(doctor.with_status("pass") == "settings secrets store keeper event_log");
  CHECK(doctor["verdict"]["where"] == "no_calls");
  CHECK_FALSE(fs::exists(place.state));
}

TEST_CASE("doctor names what is wrong with a set-up") {
  const scratch place;
  const auto expect = [&](int status, const std::string& check, const std::string& reason,
                          const program_options& options = {}) {
    const check_report doctor{place, {"doctor"}, options};
    CHECK(doctor.status == status);
    CHECK(doctor.with_status(status == 0 ? "warn" : "fail") == check);
    CHECK_THAT(doctor.reason(check), has(reason));
  };
  SECTION("an unknown key") {
    write_file(place.config, "limits.mail_box = 1");
    expect(2, "settings", "limits.mail_box is not a setting");
  }
  SECTION("limits beyond the client's patience") {
    write_file(place.config, "shell.max_timeout_ms = 58000");
    expect(0, "settings", "a call may take 1 min 5 s");
  }
  SECTION("secrets that others can read") {
    const auto [settings, key] = GENERATE(table<std::string, std::string>({
        {"shell.secret_env.A = 'file:open'", "shell.secret_env.A"},
        {"shell.secret_env.A = 'credential:open'\nservice.credentials_dir = '.'",
         "shell.secret_env.A"},
        {"service.environment_file = 'open'", "service.environment_file"},
        {"", "tunnel.api_key"},
    }));
    write_file(place.config, "roots = ['root']\n" + settings + '\n' + tunnel_with_key("file:open"));
    write_file(place.base / "open", "A=1");
    fs::permissions(place.base / "open", fs::perms{0640});
    expect(1, "secrets", key + " names");
  }
  SECTION("an environment file written for a shell") {
    write_file(place.config, "roots = ['root']\nservice.environment_file = 'env'\n" +
                                 tunnel_with_key("file:env"));
    write_private(place.base / "env", "A=1\nexport B=2");
    expect(1, "secrets", "env:2: systemd takes only NAME=value");
  }
  SECTION("a key that tunnel-client would take a byte order mark for part of") {
    write_file(place.config, "roots = ['root']\n" + tunnel_with_key("file:key"));
    write_private(place.base / "key", "\xEF\xBB\xBFsk-key");
    expect(1, "secrets", "byte order mark");
  }
  SECTION("a service with no roots") {
    write_file(place.config, tunnel_with_key("file:key"));
    expect(2, "settings", "set `roots`");
  }
  SECTION("a record that start-up does not read") {
    server mcp{place};
    mcp.start("true", {{"wait_ms", 30'000}});
    mcp.finish();
    shell(place,
          R"(LC_ALL=C sed -i 's/"command":"true"/"command":{true"/g' ../state/store/data.mdb)");
    const auto damaged = read_file(place.state / "store/data.mdb");
    expect(1, "store", "is damaged");
    CHECK(read_file(place.state / "store/data.mdb") == damaged);
  }
  SECTION("a store that LMDB faults on") {
    REQUIRE(run_program(place, {"call", "job_start", "command=true", "wait_ms=30000"}).status == 0);
    fs::resize_file(place.state / "store/data.mdb",
                    2 * static_cast<std::uintmax_t>(::getpagesize()));
    expect(1, "store", "is damaged (it is cut short, or a page");
  }
  SECTION("no keeper") {
    const auto program = install_copy(place);
    fs::remove_all(place.base / "prefix/libexec");
    expect(1, "keeper", "The keeper is missing", {.program = {program}});
  }
  SECTION("no bash") {
    expect(1, "keeper", "bash", {.env = {"PATH=/nowhere"}});
  }
}

TEST_CASE("doctor puts each real failure in its layer") {
  const scratch place{"limits = {client_deadline_ms = 30000, shutdown_grace_ms = 0}"};
  place.write("lines", "x\nx\n");
  {
    server mcp{place};
    mcp.run("sleep 600", {{"timeout_ms", 1}});
    mcp.call("fs_search", {{"pattern", "x"}, {"max_results", 1}});
    mcp.begin("shell_run", {{"command", "echo $$ > stopped; sleep 600"}});
    place.await_pids("stopped");
    mcp.finish();
    mcp.await_exit();
  }
  {
    server mcp{place};
    mcp.begin("shell_run", {{"command", "echo $$ > deserted; sleep 600"}});
    place.await_pids("deserted");
    mcp.close_output();
    mcp.await_exit();
  }
  server mcp{place};
  mcp.send(call_request("last", "shell_run", {{"command", "sleep 600"}}));
  place.await_event({{"request_id", "last"}});
  CHECK(check_report(place, {"doctor"})["open_calls"] == 1);
  mcp.stop(SIGKILL);

  const check_report doctor{place, {"doctor"}};

  CHECK(doctor.status == 0);
  CHECK(
      doctor["error_classes"] ==
      json{{"shell_timeout", 1}, {"fs_budget", 1}, {"stdio_lifecycle", 1}, {"tunnel_deadline", 1}});
  CHECK(findings_of(doctor) ==
        strings{"tunnel deadline: tunnel_deadline", "shell timeout: shell_timeout",
                "stdio lifecycle: stdio_lifecycle", "stdio lifecycle: unanswered",
                "filesystem budget: fs_budget"});
  CHECK(doctor["verdict"]["where"] == "this_server");
  CHECK_THAT(run_program(place, {"doctor"}).out,
             has("shell timeout: 1 x shell_timeout") && !has("beyond this server"));
}

TEST_CASE("doctor sees a call that a stopped server is sitting on") {
  const scratch place{"limits.client_deadline_ms = 1"};
  server mcp{place};
  mcp.begin("shell_run", {{"command", "sleep 600"}});
  place.await_event({{"event", "tool_start"}});
  ::kill(mcp.pid(), SIGSTOP);
  CHECK(eventually([&] {
    return findings_of({place, {"doctor"}}) == strings{"MCP tool timeout: overdue"};
  }));
}

TEST_CASE("doctor blames nothing while a call is open and within its time") {
  const scratch place;
  server mcp{place};
  mcp.begin("shell_run", {{"command", "sleep 600"}});
  place.await_event({{"event", "tool_start"}});
  const auto verdict = check_report(place, {"doctor"})["verdict"];
  CHECK(verdict["where"] == "in_progress");
  CHECK_THAT(verdict["summary"].get<std::string>(), has("1 call (shell_run)"));
}

TEST_CASE("when every call was answered in time, doctor looks beyond the server") {
  const scratch place;
  place.write("lines", "x\nx\n");
  server mcp{place};
  mcp.run("exit 1");
  mcp.call("fs_read", {{"path", "missing"}});
  mcp.call("fs_search", {{"pattern", "x"}, {"max_results", 1}});
  mcp.finish();
  mcp.await_exit();

  CHECK(check_report(place, {"doctor"})["verdict"]["where"] == "beyond_server");
  CHECK_THAT(run_program(place, {"doctor"}).out, has("Every call was answered in time") &&
                                                     has("the client's log") &&
                                                     !has("tunnel-client"));
  place.write("key", "k");
  write_file(place.config, "roots = ['root']\n" + tunnel_with_key("file:root/key"));
  CHECK_THAT(run_program(place, {"doctor"}).out, has("tunnel-client's log") && has("new chat"));
}

TEST_CASE("doctor's figures cover rotated files, and start at --since") {
  const scratch place;
  const auto now = wall_clock_now();
  const auto yesterday = now - std::chrono::hours{24};
  std::string recent;
  for (int rank = 1; rank <= 100; ++rank) recent += logged_call(now, "job_status", rank * 250);
  write_file(place.state / "logs/events-0.jsonl", recent);
  write_file(place.state / "logs/events-0.3.jsonl",
             logged_call(yesterday, "fs_read", 9, {{"error_class", "tool_timeout"}}) +
                 "{\"ts\":\"20\n" +
                 logged_call(yesterday, "fs_tree", 9,
                             {{"error_class", "fs_budget"}, {"budget_hit", "time"}}));
  write_file(place.state / "logs/events-7.jsonl",
             logged_call(yesterday, "\x1b[2J", 1, {{"error_class", "new_class"}}));

  const check_report all{place, {"doctor"}};
  CHECK(all["calls"] == 103);
  CHECK(all["missing_lines"] == 1);
  CHECK(findings_of(all) == strings{"MCP tool timeout: tool_timeout",
                                    "filesystem budget: time_budget",
                                    "filesystem budget: fs_budget", "unknown: new_class"});
  CHECK_THAT(run_program(place, {"doctor"}).out, !has("\x1b"));

  const check_report lately{place, {"doctor", "--since", "1h"}};
  CHECK(lately["tools"] == json{{"job_status",
                                 {{"calls", 100},
                                  {"failed", 0},
                                  {"p50_ms", 12'500},
                                  {"p90_ms", 22'500},
                                  {"p99_ms", 24'750},
                                  {"max_ms", 25'000}}}});
  CHECK(lately["concurrency"]["tunnel_max_concurrent_requests"] == 2);  // 60 s hold two of 24.75 s.
  CHECK(lately["concurrency"]["max_concurrent"] == 4);
  CHECK(run_program(place, {"doctor", "--since", "soon"}).status == 2);
}

TEST_CASE("doctor suggests as many slots as were wanted at once") {
  const scratch place{"limits = {max_concurrent = 1, mailbox = 2, max_queue_ms = 25000}"};
  server mcp{place};
  for (int call = 0; call < 3; ++call) mcp.begin("shell_run", {{"command", until_exists("go")}});
  REQUIRE(eventually([&] { return mcp.call("runtime_status")["calls"]["waiting"] == 2; }));
  REQUIRE(mcp.run("true").error == "overloaded");
  place.touch("go");
  mcp.finish();
  mcp.await_exit();

  CHECK(check_report(place, {"doctor"})["concurrency"]["max_concurrent"] == 4);
}

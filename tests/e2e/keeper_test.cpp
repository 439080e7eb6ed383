#include <csignal>

#include "base/process.hpp"
#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a job outlives a client that ends every descendant of the server") {
  const scratch place;
  server first{place};
  const auto command = until_exists("go") + "; echo done";
  const std::vector jobs{
      first.start(command), first.start(command, {{"interactive", true}}),
      first.run(command, {{"timeout_ms", 50}, {"on_timeout", "detach"}}).string("job_id")};
  first.begin("shell_run", {{"command", "echo $BULKHEAD_JOB_ID $$ > attached; sleep 600"}});
  const auto attached = place.await_pids("attached").front();

  for (const auto& process : os::descendants_of(first.pid())) os::send_signal(process, SIGTERM);
  first.stop(SIGTERM);

  CHECK(eventually([&] { return !is_alive(attached); }));
  place.touch("go");
  server second{place};
  for (const auto& job : jobs) {
    CHECK(second.await_end(job)["state"] == "completed");
    CHECK(second.output(job) == "done\n");
  }
}

TEST_CASE("what a command does to its keeper does not reach the next", "[unconfined]") {
  const scratch place;
  server mcp{place};
  const std::string look =
      "nice; ionice; chrt -p $$ | cut -d: -f2; grep Cpus_allowed /proc/self/status; ulimit -n; "
      "cat /proc/self/coredump_filter /proc/$PPID/oom_score_adj";
  const auto fresh = mcp.run(look);
  const std::string change =
      GENERATE("renice -n 19 -p $PPID", "ionice -c 3 -p $PPID", "chrt --idle -p 0 $PPID",
               "taskset -pc $(cut -d' ' -f39 /proc/self/stat) $PPID", "prlimit -n100 -p $PPID",
               "echo 1 > /proc/$PPID/coredump_filter");
  CAPTURE(change);

  REQUIRE(mcp.run(change)["exit_code"] == 0);

  CHECK(mcp.run(look)["stdout"] == fresh["stdout"]);
}

TEST_CASE("cancelling a terminal job hangs up on it, and lets each handler finish") {
  const scratch place;
  server mcp{place};
  place.write("rc", "trap 'echo bye > trapped' EXIT; PS1='ready> '");
  const std::string waits = "; echo 'ready>'; while :; do read; done";
  const auto command =
      GENERATE_COPY(std::string{"bash --rcfile rc"}, "trap 'echo bye > trapped; exit' HUP" + waits,
                    "trap 'echo bye > trapped; exit' TERM" + waits);
  CAPTURE(command);
  const auto job = mcp.start(command, {{"interactive", true}});
  REQUIRE(mcp.await_output(job, "ready>")["matched"] == true);

  const auto cancelled = mcp.call("job_cancel", {{"job_id", job}});

  CHECK(cancelled["state"] == "cancelled");
  CHECK(cancelled["signal"] != "SIGKILL");
  CHECK(place.read("trapped") == "bye\n");
}

TEST_CASE("a command of more than 1 MiB runs like any other") {
  const scratch place;
  server mcp{place};
  const auto text = numbered_lines(1, 200'000) + "é \\ $HOME \x01\n";
  const auto command = "cat > copy <<'END'\n" + text + "END\necho $0 $#; ls /proc/$$/fd; exit 3";

  SECTION("as a call, with its own input") {
    const auto reply = mcp.run("cat;" + command, {{"stdin", "typed "}});
    CHECK(reply["stdout"] == "typed bash 0\n0\n1\n2\n");
    CHECK(reply["exit_code"] == 3);
  }
  SECTION("as a job") {
    const json arguments{{"interactive", GENERATE(false, true)}, {"idempotency_key", "k"}};
    const auto job = mcp.start(command, arguments);
    CHECK(mcp.await_end(job)["exit_code"] == 3);
    CHECK(mcp.start(command, arguments) == job);
    CHECK(mcp.call("job_start", {{"command", command + '4'}, {"idempotency_key", "k"}}).error ==
          "conflict");
    CHECK(run_program(place, {"jobs", "list", "--all", "--json"}).out.size() < 10'000);
  }

  CHECK((place.read("copy") == text));
}

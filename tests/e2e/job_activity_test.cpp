#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

/// Waits are long enough that one which is sat out fails the test.
constexpr const char* patient = "shell.max_timeout_ms = 600000";
constexpr int long_wait = 600'000;

tool_reply send_signal(server& mcp, const std::string& job, const std::string& signal) {
  return mcp.call("job_cancel", {{"job_id", job}, {"signal", signal}});
}

}  // namespace

TEST_CASE("a running job is busy or idle, and an ended one neither") {
  const scratch place;
  server mcp{place};
  const auto spinning = mcp.start("timeout 60 sh -c 'while :; do :; done'; true");
  const auto sleeping = mcp.start("echo once; sleep 600");

  REQUIRE(eventually([&] { return mcp.status(spinning)["cpu_ms"] >= 50; }));
  CHECK(mcp.status(spinning)["activity"] == "busy");
  CHECK_THAT(mcp.status(spinning).text, has("[busy; CPU time "));
  CHECK(mcp.call("job_cancel", {{"job_id", spinning}})["state"] == "cancelled");
  CHECK(mcp.status(spinning)["activity"].is_null());

  mcp.await_output(sleeping, "once");
  REQUIRE(eventually([&] { return mcp.status(sleeping)["activity"] == "idle"; }));
  CHECK(mcp.status(sleeping)["quiet_ms"] >= 1000);
}

TEST_CASE("a wait returns when the job is at a prompt") {
  const scratch place{patient};
  server mcp{place};
  const auto [command, prompt] = GENERATE(table<std::string, std::string>(
      {{"read -p 'Go on? ' answer", "Go on? "},
       {"read -t 600 -p 'Go on? ' answer", "Go on? "},
       {"python3 -c 'import getpass; getpass.getpass()'", "Password: "},
       {"python3 -q", ">>> "},
       {"python3 -c 'import select; print(1); select.select([0], [], [])'", "1\n"},
       {"python3 -c 'import select; p = select.poll(); p.register(0, 1); print(2); p.poll()'",
        "2\n"},
       {"python3 -c 'import select; p = select.epoll(); p.register(0, 1); print(3); p.poll()'",
        "3\n"},
       {"PS1='ready$ ' bash --norc", "ready$ "},
       {"echo no prompt; cat", "no prompt\n"}}));
  const auto other = mcp.start("sleep 600");

  const auto started =
      mcp.call("job_start", {{"command", command}, {"interactive", true}, {"wait_ms", long_wait}});

  CHECK(started["activity"] == "waiting");
  CHECK(started["output_tail"] == prompt);
  const auto chosen =
      mcp.call("job_status", {{"job_ids", {other, started["job_id"]}}, {"wait_ms", long_wait}});
  CHECK(chosen["job_id"] == started["job_id"]);
  CHECK_THAT(chosen.text, has("[waiting for input;"));
}

TEST_CASE("a job that sleeps or has input to read is not at a prompt") {
  const scratch place{patient};
  server mcp{place};
  const auto job = mcp.call("job_start", {{"command", "PS1='$ ' bash --norc"},
                                          {"interactive", true},
                                          {"wait_ms", long_wait}})["job_id"];
  const auto typed = mcp.call(
      "job_input", {{"job_id", job},
                    {"text", "printf 'Working: '; " + until_exists("go") + "; echo fin''ished\n"},
                    {"until", "Working: $"}});
  CHECK(typed["activity"] != "waiting");
  CHECK(mcp.call("job_status", {{"job_id", job}, {"wait_ms", 300}})["activity"] != "waiting");
  const int waiting = mcp.begin("job_status", {{"job_id", job}, {"wait_ms", long_wait}});

  place.touch("go");

  CHECK_THAT(mcp.await(waiting).string("output_tail"), has("finished\n$ "));
}

TEST_CASE("a job that polls for something else is not at a prompt, whatever it has printed") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start(
      "stty raw; sleep 600 | python3 -c 'import select; print(end=\"Tests: \"); select.select([0], "
      "[], [])'",
      {{"interactive", true}});
  mcp.await_output(job, "Tests: ");
  REQUIRE(eventually([&] { return mcp.status(job)["activity"] != "busy"; }));
  CHECK(mcp.status(job)["activity"] == "idle");
}

TEST_CASE("input with a wait gets all of a slow answer, up to the next prompt") {
  const scratch place{patient};
  server mcp{place};
  const auto job = mcp.call("job_start", {{"command", "PS1='$ ' bash --norc"},
                                          {"interactive", true},
                                          {"wait_ms", long_wait}})["job_id"];
  const auto typed = mcp.call("job_input", {{"job_id", job},
                                            {"text", "echo a; sleep 1; echo b"},
                                            {"keys", {"Enter"}},
                                            {"wait_ms", long_wait}});
  CHECK_THAT(typed.string("text"), has("a\nb\n$ "));
}

TEST_CASE("a job reads its stdin, also after waiting in the queue") {
  const scratch place{"jobs.max_running = 1"};
  server mcp{place};
  mcp.start(until_exists("go"));
  const auto job = mcp.start("wc -c", {{"stdin", std::string(300'000, 'x')}});

  place.touch("go");

  mcp.await_end(job);
  CHECK(mcp.output(job) == "300000\n");
  CHECK(mcp.call("job_start", {{"command", "cat"}, {"stdin", "x"}, {"interactive", true}}).error ==
        "invalid_argument");
}

TEST_CASE("a job can be cancelled with INT or KILL in place of TERM") {
  const scratch place;
  server mcp{place};
  const json kind{{"interactive", GENERATE(false, true)}};
  const std::string command =
      "trap 'echo int; exit 5' INT; trap 'echo term' TERM; echo ready; while :; do sleep 0.05; "
      "done";
  const auto polite = mcp.start(command, kind);
  const auto harsh = mcp.start(command, kind);
  for (const auto& job : {polite, harsh}) mcp.await_output(job, "ready");

  CHECK(send_signal(mcp, polite, "nonsense").error == "invalid_argument");
  const auto interrupted = send_signal(mcp, polite, GENERATE("INT", "sigint", "2"));
  const auto killed = send_signal(mcp, harsh, "SIGKILL");

  CHECK(interrupted["state"] == "cancelled");
  CHECK(interrupted["exit_code"] == 5);
  CHECK(mcp.output(polite) == "ready\nint\n");
  CHECK(killed["signal"] == "SIGKILL");
  CHECK(mcp.output(harsh) == "ready\n");
}

TEST_CASE("another signal reaches the program that handles it, and ends a job that does not") {
  const scratch place;
  server mcp{place};
  const auto handling = mcp.start(R"(python3 -c 'import signal, time
signal.signal(signal.SIGHUP, lambda *_: print("reloaded"))
print("ready"); time.sleep(600)' | cat)");
  const auto plain =
      mcp.start(GENERATE("echo ready; sleep 600", "sh -c 'echo ready; exec sleep 600' | cat"));
  for (const auto& job : {handling, plain}) mcp.await_output(job, "ready");

  CHECK_THAT(send_signal(mcp, handling, "HUP").text,
             has("SIGHUP was sent, and the job was not ended"));
  send_signal(mcp, plain, "HUP");

  CHECK(mcp.await_output(handling, "reloaded")["state"] == "running");
  CHECK(mcp.await_end(plain)["state"] == "cancelled");
  CHECK(mcp.status(plain)["processes_left"] == 0);
  REQUIRE(eventually([&] { return send_signal(mcp, plain, "HUP").error == "conflict"; }));
}

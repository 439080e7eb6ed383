#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/process.hpp"
#include "support/catch.hpp"
#include "support/keepers.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

/// Four processes, each out of reach of a lesser method, that write their pids to `pids`.
constexpr const char* stubborn_tree =
    "sleep 600 & echo $BULKHEAD_JOB_ID $! >> pids;"
    "setsid sleep 600 & echo $BULKHEAD_JOB_ID $! >> pids;"
    "(setsid env -i sleep 600 & echo $BULKHEAD_JOB_ID $! >> pids);"
    "(trap '' TERM; echo $BULKHEAD_JOB_ID $BASHPID >> pids; exec sleep 600) & sleep 600";

bool any_alive(const std::vector<pid_t>& pids) {
  return std::any_of(pids.begin(), pids.end(), is_alive);
}

}  // namespace

TEST_CASE("a command's streams, exit code, folder, variables and input") {
  const scratch place;
  server mcp{place};
  fs::create_directory(place.root / "sub dir");

  const auto reply = mcp.run("pwd; echo $GREETING; cat >&2; exit 3",
                             {{"cwd", "sub dir"}, {"env", {"GREETING=a=b"}}, {"stdin", "typed"}});

  CHECK(reply.error.empty());
  CHECK(reply["stdout"] == (place.root / "sub dir").string() + "\na=b\n");
  CHECK(reply["stderr"] == "typed");
  CHECK(reply["stderr_bytes"] == 5);
  CHECK(reply["exit_code"] == 3);
  CHECK(reply["truncated"] == false);
  CHECK_THAT(reply.text, has("a=b\n[stderr]\ntyped\n[exit 3"));
  CHECK(mcp.call("job_list")["jobs"].empty());
  CHECK(fs::is_empty(place.state / "jobs"));
}

TEST_CASE(
    "input larger than a pipe reaches a command that reads it, and blocks none that does not") {
  const scratch place;
  server mcp{place};
  const json input{{"stdin", std::string(3'000'000, 'x')}};
  CHECK(mcp.run("wc -c", input)["stdout"] == "3000000\n");
  CHECK(mcp.run("true", input)["exit_code"] == 0);
}

TEST_CASE("an exit code and a signal can be told apart") {
  const scratch place;
  server mcp{place};
  const auto exited = mcp.run("exit 143");
  const auto killed = mcp.run("kill -TERM $$");
  CHECK(exited["exit_code"] == 143);
  CHECK(exited["signal"].is_null());
  CHECK(killed["signal"] == "SIGTERM");
  CHECK(killed["exit_code"].is_null());
  CHECK(killed.error.empty());
}

TEST_CASE("a timeout kills the whole tree and returns the output so far") {
  const scratch place;
  server mcp{place};
  const auto reply = mcp.run(std::string{"echo partial;"} + stubborn_tree, {{"timeout_ms", 3000}});
  CHECK(reply.error == "shell_timeout");
  CHECK(reply["stdout"] == "partial\n");
  CHECK_THAT(reply.text, has("partial") && has("job_start"));
  CHECK_FALSE(any_alive(place.await_pids("pids", 4)));
}

TEST_CASE("a short command's whole tree dies with its call or its server") {
  const scratch place;
  server mcp{place};
  const int id = mcp.begin("shell_run", {{"command", std::string{"seq 99999;"} + stubborn_tree}});
  const auto pids = place.await_pids("pids", 4);
  REQUIRE(std::all_of(pids.begin(), pids.end(), is_alive));

  SECTION("cancelled") {
    mcp.cancel(id);
    REQUIRE(place.await_event({{"error_class", "client_cancelled"}}) != nullptr);
  }
  SECTION("server killed") {
    mcp.stop(SIGKILL);
  }

  CHECK(eventually([&] { return !any_alive(pids); }));
  CHECK(eventually([&] { return fs::is_empty(place.state / "jobs"); }));
}

TEST_CASE("cancelling a job returns once its whole tree is gone") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start(stubborn_tree);
  const auto pids = place.await_pids("pids", 4);
  ::kill(pids.front(), SIGSTOP);

  const auto cancelled = mcp.call("job_cancel", {{"job_id", job}});

  CHECK(cancelled["state"] == "cancelled");
  CHECK(cancelled["processes_left"] == 0);
  CHECK_FALSE(any_alive(pids));
  CHECK(mcp.call("job_cancel", {{"job_id", job}}).structured == cancelled.structured);
}

TEST_CASE("kill 0 hits only the command that runs it") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start("sleep 600");
  CHECK(mcp.run("kill 0")["signal"] == "SIGTERM");
  CHECK(mcp.run("kill -KILL 0")["signal"] == "SIGKILL");
  CHECK(mcp.status(job)["state"] == "running");
}

TEST_CASE("a command whose keeper is killed is reported and swept up") {
  const scratch place;
  server mcp{place};
  const int id = mcp.begin("shell_run", {{"command",
                                          "env -i sleep 600 & a=$!; setsid sleep 600 & echo "
                                          "$BULKHEAD_JOB_ID $a $! $PPID > pids; sleep 600"}});
  const auto pids = place.await_pids("pids", 3);

  ::kill(pids.back(), SIGKILL);

  CHECK(mcp.await(id).error == "spawn_failed");
  CHECK(eventually([&] { return !any_alive(pids); }));
}

TEST_CASE("a command that has stopped its keeper can still be cancelled") {
  const scratch place;
  server mcp{place};
  const std::string command =
      "exec > pids; kill -STOP $PPID; echo $BULKHEAD_JOB_ID $$ $PPID; sleep 600";
  std::vector<pid_t> pids;

  SECTION("as a call") {
    const int id = mcp.begin("shell_run", {{"command", command}});
    pids = place.await_pids("pids", 2);
    mcp.cancel(id);
  }
  SECTION("as a job") {
    const auto job = mcp.start(until_exists("go") + "; " + command);
    place.touch("go");
    pids = place.await_pids("pids", 2);
    CHECK(mcp.call("job_cancel", {{"job_id", job}})["state"] == "cancelled");
  }

  CHECK(eventually([&] { return !any_alive(pids); }));
}

TEST_CASE("what a command leaves running is reported and can be ended") {
  const scratch place;
  server mcp{place};

  const auto reply =
      mcp.run("(" + until_exists("go") +
              "; echo late; exec sleep 600) >&2 & echo $BULKHEAD_JOB_ID $! > pids; echo hi");

  CHECK(reply["stdout"] == "hi\n");
  CHECK(reply["exit_code"] == 0);
  CHECK(reply["processes_left"] >= 1);
  CHECK_THAT(reply.text, has("still running") && has("job_cancel"));
  const auto job = reply.string("job_id");
  place.touch("go");
  const auto late = mcp.call("job_output", {{"job_id", job}, {"offset", 3}, {"wait_ms", 30'000}});
  CHECK(late["text"] == "late\n");
  CHECK(late["eof"] == false);

  const auto ended = mcp.call("job_cancel", {{"job_id", job}});
  CHECK(ended["state"] == "completed");
  CHECK(ended["processes_left"] == 0);
  CHECK_FALSE(any_alive(place.await_pids("pids")));
}

TEST_CASE("output that passes through a process substitution is not lost") {
  const scratch place;
  server mcp{place};
  const auto reply = mcp.run("echo through > >(tee copy)");
  // On a busy machine tee may outlast the drain, and then the job has what it wrote.
  if (reply["job_id"].is_null()) {
    CHECK(reply["stdout"] == "through\n");
  } else {
    CHECK(mcp.call("job_output", {{"job_id", reply["job_id"]}, {"wait_ms", 30'000}})["text"] ==
          "through\n");
  }
}

TEST_CASE("nothing waits for a pager, an editor, a password or input") {
  const scratch place;
  server mcp{place, {.env = {"GIT_EDITOR=sleep 600", "PAGER=sleep 600", "GIT_ASKPASS=/bin/yes"}}};
  const std::string git = "git -c user.name=t -c user.email=t@example.com";
  REQUIRE(mcp.run("git init -q . && touch a && git add a")["exit_code"] == 0);

  CHECK_THAT(mcp.run(git + " commit").string("stderr"), has("empty commit message"));
  CHECK_THAT(mcp.run(git + " commit -qm first && git --paginate log").string("stdout"),
             has("first"));
  CHECK_THAT(mcp.run("echo url=https://example.invalid | git credential fill").string("stderr"),
             has("terminal prompts disabled"));
  CHECK(mcp.run("cat")["stdout"] == "");
  CHECK(mcp.run("read -s password < /dev/tty")["exit_code"] == 1);
}

TEST_CASE("a command inherits no descriptor and no signal handling") {
  const scratch place;
  server mcp{place};
  CHECK(mcp.run("ls /proc/$$/fd; true")["stdout"] == "0\n1\n2\n");
  CHECK(mcp.run("exec grep -E 'Sig(Blk|Ign)' /proc/self/status")["stdout"] ==
        "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
}

TEST_CASE("a time above the ceiling is refused and never clamped") {
  const scratch place;
  server mcp{place};
  const auto refused = mcp.run("touch ran", {{"timeout_ms", 30'001}});
  CHECK(refused.error == "timeout_over_limit");
  CHECK_THAT(refused.text, has("job_start"));
  CHECK(mcp.call("job_start", {{"command", "touch ran"}, {"wait_ms", 1e30}}).error ==
        "timeout_over_limit");
  CHECK(mcp.run("ls", {{"timeout_ms", 30'000}})["stdout"] == "");
}

TEST_CASE("a detached command becomes a job that outlives the server") {
  const scratch place;
  server first{place};
  const auto reply = first.run("echo before;" + until_exists("go") + "; echo after >&2; exit 4",
                               {{"timeout_ms", 50}, {"on_timeout", "detach"}});
  CHECK(reply.error.empty());
  CHECK(reply["state"] == "running");
  CHECK(reply["exit_code"].is_null());

  first.stop(SIGKILL);
  place.touch("go");

  server second{place};
  CHECK(second.await_end(reply.string("job_id"))["exit_code"] == 4);
  CHECK(second.output(reply.string("job_id")) == "before\nafter\n");
}

TEST_CASE("a command that cannot be run says why") {
  const scratch place;
  server mcp{place};
  const auto tool = GENERATE(as<std::string>{}, "shell_run", "job_start");
  const auto missing = mcp.call(tool, {{"command", "true"}, {"cwd", "nowhere"}});
  CHECK(missing.error == "not_found");
  CHECK_THAT(missing.text, has("nowhere"));
  CHECK(mcp.call(tool, {{"command", std::string{"a\0b", 3}}}).error == "invalid_argument");
  CHECK(mcp.call(tool, {{"command", std::string(5'000'000, ':')}}).error == "invalid_argument");
  CHECK(mcp.call(tool, {{"command", "true"}, {"env", {"NO_VALUE"}}}).error == "invalid_argument");
  CHECK(mcp.call("job_list")["jobs"].empty());
}

TEST_CASE("without bash a command fails to spawn and a job records why") {
  const scratch place;
  server mcp{place, {.env = {"PATH=" + (place.base / "bin").string()}}};
  CHECK(mcp.run("true").error == "spawn_failed");
  const auto job = mcp.await_end(mcp.start("true"));
  CHECK(job["state"] == "failed");
  CHECK_THAT(job.string("reason"), has("cannot run bash"));
}

TEST_CASE("killing the keeper that was started ahead of need costs no command") {
  const scratch place;
  server mcp{place, {.env = {marked_path(place)}}};
  mcp.run("true");
  std::vector<os::process_entry> spares;
  constexpr std::size_t expected = 2;  // The spare, and the command's own.
  REQUIRE(eventually([&] { return (spares = idle_keepers(place)).size() == expected; }));
  for (const auto& spare : spares) {
    os::send_signal(spare, SIGKILL);
    REQUIRE(eventually([&] { return !is_alive(spare.pid); }));
  }

  CHECK(mcp.run("echo fine")["stdout"] == "fine\n");
}

TEST_CASE("a keeper serves the next command only if nothing is left of the last", "[unconfined]") {
  const scratch place;
  server mcp{place};
  const auto keeper_of = [&](const std::string& command, json arguments = json::object()) {
    const auto printed = mcp.run("echo $PPID; " + command, std::move(arguments)).string("stdout");
    return printed.substr(0, printed.find('\n'));
  };
  const auto first = keeper_of("exit 3");
  CHECK(keeper_of("true") == first);

  const auto [command, arguments] = GENERATE(table<std::string, json>({
      {"sleep 600 &", json::object()},
      {"sleep 600", {{"timeout_ms", 500}}},
      {"sleep 600", {{"timeout_ms", 500}, {"on_timeout", "detach"}}},
      {"seq 100000", json::object()},
      {R"(printf '\xff%.0s' {1..300})", {{"max_output_bytes", 400}}},  // Too long only as text.
      {"kill -TERM $PPID; sleep 600", json::object()},
  }));
  CAPTURE(command, arguments);
  mcp.run("echo $PPID > keeper; " + command, arguments);

  REQUIRE(place.read("keeper") == first + '\n');
  CHECK(keeper_of("true") != first);
}

TEST_CASE("a command has nothing of the one that its keeper ran before") {
  const scratch place;
  server mcp{place};
  const std::string look = "echo $A; pwd; umask; ls /proc/self/fd; cat /proc/self/oom_score_adj -";
  const auto fresh = mcp.run(look);

  mcp.run("umask 0; echo out; echo err >&2; exit 7",
          {{"cwd", "/usr"}, {"env", {"A=1"}}, {"stdin", "unread"}});
  const auto after = mcp.run(look);

  CHECK(after["stdout"] == fresh["stdout"]);
  CHECK(after["stderr"] == "");
  CHECK(after["exit_code"] == 0);
  CHECK(mcp.await_end(mcp.start("exit 5"))["exit_code"] == 5);
}

TEST_CASE("a stranger who holds a command's output cannot spoil its keeper", "[unconfined]") {
  const scratch place;
  server mcp{place};
  const auto shell =
      mcp.begin("shell_run", {{"command", "echo $$ > pid; mv pid shell;" + until_exists("go")}});
  REQUIRE(eventually([&] { return fs::exists(place.root / "shell"); }));
  const auto output =
      os::open_file("/proc/" + std::to_string(std::stoi(place.read("shell"))) + "/fd/1", O_WRONLY);
  place.touch("go");
  REQUIRE(mcp.await(shell)["exit_code"] == 0);

  const std::string flood(60'000, 'x');
  CHECK(eventually([&] { return ::write(output.get(), flood.data(), flood.size()) < 0; }));

  CHECK(mcp.run("echo next")["stdout"] == "next\n");
}

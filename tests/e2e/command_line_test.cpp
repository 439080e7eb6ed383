#include <set>

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

std::string start_job(const scratch& place, const std::string& command) {
  return json::parse(
      run_program(place, {"call", "job_start", "command=" + command, "--json"}).out)["job_id"];
}

}  // namespace

TEST_CASE("call prints a result as text or as JSON") {
  const scratch place;
  const auto text =
      run_program(place, {"call", "shell_run", "command=echo $A$B; exit 3", "env=A=1", "env=B=2"});
  CHECK(text.status == 0);
  CHECK(text.out.starts_with("12\n[exit 3"));
  CHECK(text.err.empty());

  const auto data = run_program(
      place, {"call", "shell_run", "command=cat", "stdin=30", "timeout_ms=9000", "--json"});
  CHECK(json::parse(data.out)["stdout"] == "30");
  CHECK_THAT(run_program(place, {"call"}).out, has("job_output") && has("[wait_ms=]"));
}

TEST_CASE("the exit status tells a refusal from bad usage") {
  const scratch place;
  const auto refused =
      run_program(place, {"call", "shell_run", "command=true", "timeout_ms=90000"});
  CHECK(refused.status == 1);
  CHECK_THAT(refused.err, has("timeout_over_limit"));
  CHECK(run_program(place, {"jobs", "status", "job_unknown"}).status == 1);
  CHECK_THAT(run_program(place, {"call", "shell_run", "--command", "ls"}).err, has("name=value"));
  CHECK_THAT(run_program(place, {"help", "jobs", "output"}).out, has("--follow"));
  for (const auto& words :
       std::vector<std::vector<std::string>>{{"call", "no_such_tool"},
                                             {"call", "shell_run", "ls"},
                                             {"call", "shell_run", "command=a", "command=b"},
                                             {"call", "shell_run", "command=\xff"},
                                             {"serve", "--unknown"},
                                             {"jobs"},
                                             {"jobs", "status"}}) {
    INFO(words.back());
    CHECK(run_program(place, words).status == 2);
  }
}

TEST_CASE("jobs reaches every workspace, with no server running") {
  const scratch place;
  const auto job = start_job(place, "echo $$ > pids; echo started; sleep 600");
  const auto pid = place.await_pids("pids").front();
  fs::create_directory(place.base / "other");
  write_file(place.config, "roots = ['other']");

  CHECK_THAT(run_program(place, {"jobs", "list"}).out, has(job + "  running"));
  CHECK(eventually([&] { return run_program(place, {"jobs", "output", job}).out == "started\n"; }));
  CHECK_THAT(run_program(place, {"jobs", "cancel", job}).out, has("cancelled"));
  CHECK_FALSE(is_alive(pid));
  CHECK(json::parse(run_program(place, {"jobs", "status", job, "--json"}).out)["signal"] ==
        "SIGTERM");
}

TEST_CASE("jobs output follows a job to its end") {
  const scratch place;
  const auto job =
      start_job(place, "echo one;" + until_exists("go") + "; seq 99999 | tail -n 20000");
  const auto nothing = os::open_file("/dev/null", O_RDWR);
  const auto out = os::open_file(place.root / "followed", O_WRONLY | O_CREAT);
  const auto follower = start_program(place, {"jobs", "output", job, "--follow"}, {},
                                      {nothing.get(), out.get(), nothing.get()});
  REQUIRE(eventually([&] { return place.read("followed") == "one\n"; }));

  place.touch("go");

  CHECK(await_exit(follower) == 0);
  CHECK(place.read("followed").size() == 4 + 20'000 * 6);
}

TEST_CASE("jobs list keeps an old live job in view, and shows a command as text") {
  const scratch place;
  server mcp{place};
  const auto live = mcp.start("sleep 600 # \x1b[2J\nsecond line");
  for (int count = 0; count < 22; ++count) mcp.start("true", {{"wait_ms", 30'000}});

  const auto listed = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"jobs", "list", "--json"});
    return json::parse(run_program(place, words).out)["jobs"];
  };
  CHECK(listed({}).size() == 21);
  CHECK(listed({}).back()["job_id"] == live);
  CHECK(listed({"--all"}).size() == 23);
  CHECK_THAT(run_program(place, {"jobs", "list"}).out,
             has(R"(\x1b[2J\nsecond line)") && has("--all"));
}

TEST_CASE("jobs needs no secret, and fails in JSON when asked to") {
  const scratch place{"[shell.secret_env]\nTOKEN = 'env:NOT_SET'"};
  CHECK(run_program(place, {"jobs", "list"}).status == 0);
  const auto unknown = run_program(place, {"jobs", "status", "job_unknown", "--json"});
  CHECK(json::parse(unknown.out)["error"]["class"] == "not_found");
}

TEST_CASE("a rehearsal kills only what it is told to, past any restart limit, and then stops") {
  const scratch place;
  server mcp{place,
             {.flags = {"--chaos-rate", "1000", "--chaos-seed", "7", "--chaos-actors",
                        "Store, tenant", "--chaos-kills", "50"}}};
  REQUIRE(place.await_event({{"event", "chaos_stop"}}) != nullptr);

  CHECK(mcp.call("runtime_status")["actors"]["chaos_kills"] >= 50);
  CHECK(mcp.await_end(mcp.start("true"))["state"] == "completed");
  CHECK(place.await_event({{"event", "chaos_start"}})["seed"] == 7);
  std::set<std::string> victims;
  for (const auto& event : place.events()) {
    if (event["event"] == "chaos_kill") victims.insert(event["actor"]);
  }
  CHECK(victims == std::set<std::string>{"store", "tenant"});
}

TEST_CASE("chaos options that make no sense are bad usage") {
  const scratch place;
  for (const auto& words : std::vector<std::vector<std::string>>{
           {"serve", "--chaos-rate=-1"},
           {"serve", "--chaos-rate=nan"},
           {"serve", "--chaos-seed=1"},
           {"serve", "--chaos-rate=1", "--chaos-seed=-1"},
           {"serve", "--chaos-rate=1", "--chaos-actors=supervisor"},
           {"call", "job_list", "--chaos-rate=1"}}) {
    const auto refused = run_program(place, words);
    CHECK(refused.status == 2);
    CHECK_THAT(refused.err, has("--chaos-"));
  }
}

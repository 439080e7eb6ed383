#include <csignal>

#include "keeper/protocol.hpp"
#include "storage/lmdb.hpp"
#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a job outlives its server, with its whole output and its true exit code") {
  const scratch place;
  server first{place};
  const auto job = first.start("echo $BULKHEAD_JOB_ID $PPID > keeper; echo before;" +
                               until_exists("go") + "; echo after; exit 42");
  const auto keeper = place.await_pids("keeper").front();

  first.stop(GENERATE(SIGKILL, SIGTERM));

  std::optional<server> second;
  SECTION("it ends while no server runs") {
    place.touch("go");
    REQUIRE(eventually([&] { return !is_alive(keeper); }));
    second.emplace(place);
    CHECK(second->call("job_list", {{"state", "failed"}})["jobs"].size() == 1);
  }
  SECTION("it ends under the next server") {
    second.emplace(place);
    CHECK(second->call("job_list")["jobs"][0]["state"] == "running");
    place.touch("go");
  }
  CHECK(second->await_end(job)["exit_code"] == 42);
  CHECK(second->output(job) == "before\nafter\n");
}

TEST_CASE("a time limit holds while no server runs, and the next server can cancel") {
  const scratch place;
  server first{place};
  const auto endless = first.start("echo $BULKHEAD_JOB_ID $$ > endless; sleep 600");
  const auto limited =
      first.start("echo $BULKHEAD_JOB_ID $$ > limited; sleep 600", {{"timeout_ms", 2000}});
  first.stop(SIGKILL);
  CHECK(eventually([&] { return !is_alive(place.await_pids("limited").front()); }));

  server second{place};
  CHECK(second.await_end(limited)["state"] == "timed_out");
  CHECK(second.call("job_cancel", {{"job_id", endless}})["state"] == "cancelled");
  CHECK_FALSE(is_alive(place.await_pids("endless").front()));
}

TEST_CASE("a queued job outlives its server, and runs with the environment it was given") {
  const scratch place{"jobs.max_running = 1\nshell.pass_env = ['FROM']"};
  server first{place, {.env = {"FROM=first"}}};
  first.start(until_exists("go"));
  const auto queued = first.start("echo $FROM $EXTRA", {{"env", {"EXTRA=hidden-value"}}});
  first.stop(SIGKILL);
  place.touch("go");

  server second{place, {.env = {"FROM=second"}}};

  CHECK(second.await_end(queued)["state"] == "completed");
  CHECK(second.output(queued) == "first hidden-value\n");
  CHECK_THAT(read_file(place.state / "store/data.mdb"), !has("hidden-value"));
}

TEST_CASE("an idempotency key gives the same job across restarts, and only for the same command") {
  const scratch place;
  const json key{{"idempotency_key", "deploy-1"}};
  server first{place};
  const auto job = first.start("echo >> runs", key);
  CHECK(first.start("echo >> runs", key) == job);
  first.stop(SIGKILL);

  server second{place};
  CHECK(second.start("echo >> runs", key) == job);
  CHECK(second.call("job_start", {{"command", "true"}, {"idempotency_key", "deploy-1"}}).error ==
        "conflict");
  second.await_end(job);
  CHECK(place.read("runs") == "\n");
}

TEST_CASE("two servers share a workspace's jobs and its limit, and run each job once") {
  const scratch place{"jobs.max_running = 2"};
  server first{place};
  server second{place};
  std::vector<std::string> jobs;
  for (int number = 0; number < 12; ++number) {
    jobs.push_back((number % 2 == 0 ? first : second).start(until_exists("go") + "; echo >> runs"));
  }
  CHECK(second.call("runtime_status")["jobs"] ==
        json{{"running", 2}, {"queued", 10}, {"lingering", 0}});

  SECTION("both stay") {}
  SECTION("one is killed") {
    first.stop(SIGKILL);
  }
  place.touch("go");

  // Nobody asks after the queued jobs, so a server has to find them by itself.
  CHECK(eventually([&] { return place.read("runs").size() >= jobs.size(); }));
  for (const auto& job : jobs) CHECK(second.await_end(job)["state"] == "completed");
  CHECK(place.read("runs").size() == jobs.size());
}

TEST_CASE("a job whose keeper is killed is lost, and its processes are swept up") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start(
      "echo $BULKHEAD_JOB_ID $PPID > keeper; echo so far; setsid sleep 600 & echo $BULKHEAD_JOB_ID "
      "$! $$ > pids; exec env -i sleep "
      "600");
  const auto pids = place.await_pids("pids", 2);
  mcp.call("job_output", {{"job_id", job}, {"wait_ms", 30'000}});

  ::kill(place.await_pids("keeper").front(), SIGKILL);

  CHECK(eventually([&] { return !is_alive(pids[0]) && !is_alive(pids[1]); }));
  const auto lost = mcp.status(job);
  CHECK(lost["state"] == "lost");
  CHECK(lost["exit_code"].is_null());
  CHECK(mcp.output(job) == "so far\n");
}

TEST_CASE("a recorded pid that now belongs to another process gets no signal") {
  const scratch place;
  server first{place};
  const auto job = first.start("echo $BULKHEAD_JOB_ID $PPID $$ > pids; exec sleep 600");
  const auto pids = place.await_pids("pids", 2);
  first.stop(SIGKILL);
  for (const auto pid : pids) ::kill(pid, SIGKILL);
  REQUIRE(eventually([&] { return !is_alive(pids[0]); }));

  const auto bystander = os::spawn(
      {"sleep", {"sleep", "600"}, place.environment(), {}, os::spawn_request::new_session});
  auto forged = os::identify(bystander).value();
  SECTION("the pid was reused") {
    forged.start_ticks -= 1;
  }
  SECTION("the machine rebooted") {
    forged.boot_id = "another-boot";
  }
  write_file(place.state / "jobs" / job / "started",
             to_record(os::start_marker{forged, {}}).encode());
  write_file(place.state / "jobs" / job / "shell", to_record(forged).encode());

  server second{place};
  CHECK(second.call("job_cancel", {{"job_id", job}})["state"] == "lost");
  ::kill(bystander, SIGUSR1);
  CHECK(await_exit(bystander) == 128 + SIGUSR1);
}

TEST_CASE("a server goes on with its own keeper when the installed files are replaced") {
  const scratch place;
  server mcp{place, {.program = {install_copy(place)}}};
  mcp.ask("ping");
  fs::remove_all(place.base / "prefix");
  CHECK(mcp.run("echo still")["stdout"] == "still\n");
}

TEST_CASE("a store of a newer format is refused and left as it is") {
  const scratch place;
  REQUIRE(run_program(place, {"call", "job_start", "command=true", "wait_ms=30000"}).status == 0);
  {
    const lmdb::environment store{place.state / "store"};
    lmdb::transaction change{store, lmdb::access::write};
    const auto meta = change.open("meta").value();
    REQUIRE(change.get(meta, "format_version") == "1");
    change.put(meta, "format_version", "2");
    change.commit();
  }
  const auto before = read_file(place.state / "store/data.mdb");

  for (const auto& command :
       {std::vector<std::string>{"serve"}, {"jobs", "list"}, {"call", "job_list"}}) {
    const auto refused = run_program(place, command);
    CHECK(refused.status == 1);
    CHECK_THAT(refused.err, has("format version 2") && has("newer"));
  }
  CHECK((read_file(place.state / "store/data.mdb") == before));
}

TEST_CASE("a copy of the state folder leaves the original's jobs alone") {
  const scratch place;
  const scratch copy;
  server mcp{place};
  const auto job = mcp.start("echo $BULKHEAD_JOB_ID $$ > pids;" + until_exists("go"));
  place.await_pids("pids");
  shell(place, "cp -a ../state " + copy.state.string());

  CHECK_THAT(run_program(copy, {"jobs", "status", job}).out, has("lost"));

  place.touch("go");
  CHECK(mcp.await_end(job)["state"] == "completed");
}

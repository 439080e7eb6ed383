#include "support/catch.hpp"
#include "support/server.hpp"
#include "support/standbys.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("an ended job reads the same each time, with its streams in order") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start("echo 1; echo 2 >&2; echo 3", {{"name", "count"}});

  const auto first = mcp.await_end(job);

  CHECK(first["state"] == "completed");
  CHECK(first["exit_code"] == 0);
  CHECK(first["name"] == "count");
  CHECK(first["output_bytes"] == 6);
  CHECK(first["started_at"] <= first["ended_at"]);
  CHECK(mcp.await_end(job).structured == first.structured);
  CHECK(mcp.output(job) == "1\n2\n3\n");
  CHECK(mcp.output(job) == "1\n2\n3\n");
}

TEST_CASE("exit, signal, time limit and cancellation are four different endings") {
  const scratch place;
  server mcp{place};
  const auto exited = mcp.await_end(mcp.start("exit 143"));
  const auto killed = mcp.await_end(mcp.start("kill -TERM $$"));
  const auto timed_out = mcp.await_end(mcp.start("sleep 600", {{"timeout_ms", 20}}));
  const auto polite =
      mcp.start("trap 'exit 0' TERM; echo $BULKHEAD_JOB_ID $$ > pids; sleep 600 & wait");
  place.await_pids("pids");

  CHECK(exited["state"] == "failed");
  CHECK(exited["exit_code"] == 143);
  CHECK(killed["state"] == "failed");
  CHECK(killed["signal"] == "SIGTERM");
  CHECK(timed_out["state"] == "timed_out");
  CHECK(mcp.call("job_cancel", {{"job_id", polite}})["state"] == "cancelled");
}

TEST_CASE("an unknown job is not found, and neither is another workspace's") {
  const scratch place;
  fs::create_directory(place.base / "other");
  server mcp{place};
  server other{place, {.flags = {"--root", place.base / "other"}}};
  const auto foreign = other.start("sleep 600");

  for (const auto* tool : {"job_status", "job_output", "job_cancel"}) {
    for (const auto& id :
         {foreign, std::string{"../store"}, std::string{}, std::string(600, 'j')}) {
      CHECK(mcp.call(tool, {{"job_id", id}}).error == "not_found");
    }
  }
  CHECK(mcp.call("job_list")["jobs"].empty());
  CHECK(other.status(foreign)["state"] == "running");
}

TEST_CASE("a wait ends at its limit or with the job, and leaves the job alone") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start(until_exists("go"));
  CHECK(mcp.call("job_status", {{"job_id", job}, {"wait_ms", 30}})["state"] == "running");
  const auto nothing_yet = mcp.call("job_output", {{"job_id", job}, {"wait_ms", 30}});
  CHECK(nothing_yet["next_offset"] == 0);
  CHECK(nothing_yet["eof"] == false);

  const int cancelled = mcp.begin("job_status", {{"job_id", job}, {"wait_ms", 30'000}});
  const int status = mcp.begin("job_status", {{"job_id", job}, {"wait_ms", 30'000}});
  const int output = mcp.begin("job_output", {{"job_id", job}, {"wait_ms", 30'000}});
  mcp.cancel(cancelled);
  place.touch("go");

  CHECK(mcp.await(status)["state"] == "completed");
  CHECK(mcp.await(output)["eof"] == true);
}

TEST_CASE("jobs beyond the limit queue in order, and beyond the queue are refused") {
  const scratch place{"[jobs]\nmax_running = 1\nmax_queued = 3"};
  server mcp{place};
  mcp.start(until_exists("go"));
  const auto second = mcp.start("echo $WORD >> order", {{"env", {"WORD=second"}}});
  const auto dropped = mcp.start("echo dropped >> order");
  const auto last = mcp.start("echo last >> order");

  CHECK(mcp.call("job_start", {{"command", "true"}}).error == "quota_exceeded");
  const auto queued = mcp.call("job_output", {{"job_id", second}});
  CHECK(queued["state"] == "queued");
  CHECK(queued.string("text").empty());
  CHECK(mcp.call("runtime_status")["jobs"] ==
        json{{"running", 1}, {"queued", 3}, {"lingering", 0}});
  CHECK(mcp.call("job_cancel", {{"job_id", dropped}})["state"] == "cancelled");

  place.touch("go");
  CHECK(mcp.await_end(last)["state"] == "completed");
  CHECK(place.read("order") == "second\nlast\n");
}

TEST_CASE("job_list pages newest first and filters by state") {
  const scratch place;
  server mcp{place};
  std::vector<std::string> newest_first;
  for (const auto* command : {"true", "false", "true", "false", "true"}) {
    newest_first.insert(newest_first.begin(), mcp.start(command, {{"wait_ms", 30'000}}));
  }

  std::vector<std::string> listed;
  json cursor;
  do {
    const auto page = mcp.call("job_list", {{"limit", 2}, {"cursor", cursor}});
    for (const auto& job : page["jobs"]) listed.push_back(job["job_id"]);
    CHECK_THAT(page.text, has(listed.back()));
    cursor = page["next_cursor"];
  } while (!cursor.is_null());

  CHECK(listed == newest_first);
  const auto failed = mcp.call("job_list", {{"state", "failed"}})["jobs"];
  REQUIRE(failed.size() == 2);
  CHECK(failed[1]["job_id"] == newest_first[3]);
  CHECK(mcp.call("job_list", {{"cursor", "nonsense"}}).error == "invalid_argument");
}

TEST_CASE("a repeated key returns its job even after the job's folder has gone") {
  const scratch place;
  server mcp{place};
  fs::create_directory(place.root / "brief");
  json start{
      {"command", "rmdir $PWD"}, {"cwd", "brief"}, {"idempotency_key", "k"}, {"wait_ms", 30'000}};
  const auto first = mcp.call("job_start", start);

  CHECK(mcp.call("job_start", start)["job_id"] == first.string("job_id"));
  start["idempotency_key"] = "another";
  CHECK(mcp.call("job_start", start).error == "not_found");
}

TEST_CASE("a time limit is the shell's, and spares what it leaves running") {
  const scratch place;
  server mcp{place};
  mcp.start("(sleep 1.2; touch survived) &", {{"timeout_ms", 1000}});
  CHECK(eventually([&] { return place.has_file("survived"); }));
}

TEST_CASE(
    "a queued job with no standby is started by the briefest call, but not by a read-only server") {
  const scratch place{"[jobs]\nmax_running = 1"};
  std::string first;
  {
    server mcp{place};
    first = mcp.start(until_exists("go"));
    mcp.start("touch started");
  }
  dismiss_standby(place);
  place.touch("go");
  run_program(place, {"jobs", "output", first, "--follow"});

  const auto status =
      run_program(place, {"call", "runtime_status", "--profile", "knowledge", "--json"});
  CHECK(json::parse(status.out)["jobs"]["queued"] == 1);
  run_program(place, {"call", "runtime_status"});
  CHECK(eventually([&] { return place.has_file("started"); }));
}

TEST_CASE("a folder that a crash left without a record is deleted once it is old") {
  const scratch place;
  const auto job = server{place}.start("true", {{"wait_ms", 30'000}});
  const auto old_stray = place.state / "jobs" / ("job_" + std::string(20, 'a'));
  const auto new_stray = place.state / "jobs" / ("job_" + std::string(20, 'b'));
  write_file(old_stray / "launch", "secret");
  write_file(new_stray / "launch", "secret");
  for (const auto& path : {old_stray, place.state / "jobs" / job, place.state / "swept"}) {
    fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::days{2});
  }

  run_program(place, {"call", "job_list"});

  CHECK_FALSE(fs::exists(old_stray));
  CHECK(fs::exists(new_stray));
  CHECK(fs::exists(place.state / "jobs" / job));
}

TEST_CASE("a wait shows the last lines of output, and more of them after a failure") {
  const scratch place;
  server mcp{place};
  const bool fails = GENERATE(false, true);
  const auto started = mcp.call(
      "job_start", {{"command", std::string{"seq 10000 19999; "} + (fails ? "false" : "true")},
                    {"wait_ms", 30'000}});

  for (const auto& reply : {started, mcp.await_end(started["job_id"])}) {
    CHECK_THAT(reply.text, has(fails ? "from offset 0]\n19659\n" : "from offset 0]\n19915\n") &&
                               has("\n19999\n") && has("end of output"));
  }
  CHECK_THAT(mcp.status(started["job_id"]).text, !has("\n19999\n"));
}

TEST_CASE("a wait that runs out says where the output goes on") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start("echo busy; sleep 600");
  mcp.await_output(job, "busy");
  CHECK_THAT(mcp.call("job_status", {{"job_id", job}, {"wait_ms", 1}}).text,
             has("\nbusy\n") && has("continue at offset 5"));
}

TEST_CASE("replies about jobs say what the caller does not know, and no more") {
  const scratch place;
  server mcp{place};
  const auto started = mcp.call("job_start", {{"command", "sleep 600"}});
  mcp.call("job_cancel", {{"job_id", started["job_id"]}});

  CHECK_THAT(started.text, !has("command:"));
  CHECK(started["command"] == "sleep 600");
  CHECK_THAT(mcp.status(started["job_id"]).text, has("command: sleep 600"));
  CHECK(mcp.call("job_list", {{"state", "running"}}).text == "No running jobs.");
  const auto lost = mcp.call("job_start", {{"command", "true"}, {"cwd", "nowhere"}});
  CHECK((lost.text.find("sandbox") != std::string::npos) == is_sandboxed());
}

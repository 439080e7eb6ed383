// The ways to say which jobs are meant.
#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a job's name, or the start of its id, works as its id") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start("cat", {{"name", "../repl"}, {"interactive", true}});

  for (const auto& written : {std::string{"../repl"}, job.substr(0, 10), job.substr(4, 6)})
    CHECK(mcp.status(written)["job_id"] == job);
  CHECK(mcp.call("job_input",
                 {{"job_id", "../repl"}, {"text", "hi\n"}, {"until", "hi"}})["matched"] == true);
  CHECK(mcp.call("job_cancel", {{"job_id", "../repl"}})["state"] == "cancelled");
  for (const auto* nothing : {"job_", "other", ""}) CHECK_FALSE(mcp.status(nothing).error.empty());
}

TEST_CASE("of jobs with one name the live one is meant, or else the newest") {
  const scratch place;
  server mcp{place};
  const json named{{"name", "build"}};
  const auto live = mcp.start("sleep 600", named);
  mcp.await_end(mcp.start("true", named));
  CHECK(mcp.status("build")["job_id"] == live);

  const auto newest = mcp.start("sleep 600", named);
  CHECK(mcp.call("job_cancel", {{"job_id", "build"}}).error == "conflict");
  for (const auto& each : {live, newest})
    CHECK(mcp.call("job_cancel", {{"job_id", each}})["state"] == "cancelled");
  CHECK(eventually([&] { return mcp.status("build")["job_id"] == newest; }));
}

TEST_CASE("a name does not reach the job of another workspace") {
  const scratch place;
  fs::create_directory(place.base / "other");
  server ours{place};
  server theirs{place, {.flags = {"--root", place.base / "other"}}};
  const auto job = ours.start("sleep 600", {{"name", "build"}});

  CHECK(theirs.status("build").error == "not_found");
  CHECK(theirs.status(job.substr(0, 10)).error == "not_found");
}

TEST_CASE("a wait for several jobs returns with the first to end") {
  const scratch place;
  server mcp{place};
  const json jobs{mcp.start("sleep 600"), mcp.start(until_exists("go") + "; echo done; exit 4"),
                  mcp.start("sleep 600")};
  CHECK_THAT(mcp.call("job_status", {{"job_ids", jobs}, {"wait_ms", 1}}).text,
             has("none of these jobs has ended"));

  const auto waiting = mcp.begin("job_status", {{"job_ids", jobs}, {"wait_ms", 30'000}});
  REQUIRE(eventually([&] { return mcp.call("runtime_status")["calls"]["awaiting_jobs"] == 1; }));
  place.touch("go");

  const auto first = mcp.await(waiting);
  CHECK(first["job_id"] == jobs[1]);
  CHECK(first["output_tail"] == "done\n");
  CHECK(mcp.call("job_status", {{"job_ids", {jobs[0], "job_none"}}}).error == "not_found");
}

TEST_CASE("a command that reaches the default time goes on as a job, unless it named a time") {
  const scratch place{"shell.default_timeout_ms = 100"};
  server mcp{place};
  const auto slow = until_exists("go") + "; echo installed";

  const auto job = mcp.run(slow).string("job_id");
  CHECK(mcp.run(slow, {{"timeout_ms", 100}}).error == "shell_timeout");
  CHECK(mcp.run(slow, {{"on_timeout", "kill"}}).error == "shell_timeout");

  place.touch("go");
  CHECK(mcp.await_end(job)["output_tail"] == "installed\n");
}

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

/// Runs the first block of commands under a heading of the manual.
void follow_manual(const scratch& place, const std::string& heading) {
  const auto manual = read_file(SOURCE_DIR "/docs/operations.md");
  const auto start = manual.find('\n', manual.find("```sh", manual.find("### " + heading + '\n')));
  shell(place, "state=../state backup=../backup PATH=" +
                   fs::path{BULKHEAD_PROGRAM}.parent_path().string() + ":$PATH" +
                   manual.substr(start, manual.find("```", start) - start));
}

}  // namespace

TEST_CASE("a backup made under a running server restores a lost machine, and runs nothing again") {
  const scratch place{"jobs.max_running = 1"};
  server mcp{place, {.env = {"PRIVATE=hidden-value"}}};
  const auto done = mcp.start("seq 3; exit 4", {{"wait_ms", 30'000}, {"idempotency_key", "once"}});
  const auto running = mcp.start("echo begun; sleep 600", {{"interactive", true}});
  const auto queued = mcp.start("touch ran");
  mcp.await_output(running, "begun");

  follow_manual(place, "Back up");

  for (const auto& job : {queued, running}) mcp.call("job_cancel", {{"job_id", job}});
  mcp.finish();
  mcp.await_exit();
  fs::remove_all(place.state);

  follow_manual(place, "Restore");

  CHECK(shell(place, "grep -rl hidden-value ../state || true").empty());
  server restored{place};
  CHECK(restored.status(done)["exit_code"] == 4);
  CHECK(restored.output(done) == "1\n2\n3\n");
  CHECK(restored.start("seq 3; exit 4", {{"idempotency_key", "once"}}) == done);
  CHECK(restored.status(running)["state"] == "lost");
  CHECK_THAT(restored.output(running), has("begun"));
  CHECK(restored.await_end(queued)["state"] == "failed");
  CHECK_FALSE(place.has_file("ran"));
  CHECK(run_program(place, {"doctor"}).status == 0);
}

TEST_CASE("a backup has what can be undone, what was allowed, named shells and the audit chain") {
  const scratch place;
  place.write("notes", "kept");
  std::optional<server> mcp{place};
  mcp->run("export KEPT=yes", {{"shell", "main"}});
  mcp->call("fs_delete", {{"path", "notes"}});
  REQUIRE(run_program(place, {"allow", "example.org"}).status == 0);
  const auto audited = run_program(place, {"audit", "list"}).out;

  follow_manual(place, "Back up");
  mcp->finish();
  mcp->await_exit();
  fs::remove_all(place.state);
  follow_manual(place, "Restore");

  CHECK(run_program(place, {"audit", "list"}).out == audited);
  CHECK_THAT(audited, has("example.org"));
  CHECK_THAT(run_program(place, {"allow", "--list"}).out, has("example.org"));
  CHECK(run_program(place, {"undo"}).status == 0);
  CHECK(place.read("notes") == "kept");
  CHECK(mcp.emplace(place).run("echo $KEPT", {{"shell", "main"}})["stdout"] == "yes\n");
  CHECK(run_program(place, {"doctor"}).status == 0);
}

TEST_CASE("a state folder that no server has used is backed up too") {
  const scratch place;
  REQUIRE(run_program(place, {"allow", "example.org"}).status == 0);

  follow_manual(place, "Back up");
  fs::remove_all(place.state);
  follow_manual(place, "Restore");

  CHECK_THAT(run_program(place, {"allow", "--list"}).out, has("example.org"));
}

TEST_CASE("a damaged store is replaced from a backup while its jobs run") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start(until_exists("go") + "; echo whole");
  follow_manual(place, "Back up");
  mcp.finish();
  mcp.await_exit();
  fs::resize_file(place.state / "store/data.mdb", 100);
  REQUIRE(run_program(place, {"doctor"}).status == 1);

  follow_manual(place, "Replace a damaged store");

  place.touch("go");
  server restored{place};
  CHECK(restored.await_end(job)["state"] == "completed");
  CHECK(restored.output(job) == "whole\n");
}

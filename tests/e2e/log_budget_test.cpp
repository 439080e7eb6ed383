// What a search of a log costs is its caller's to choose, so it must be within its caller's budget.

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

std::size_t threads_of(const server& mcp) {
  const fs::directory_iterator tasks{"/proc/" + std::to_string(mcp.pid()) + "/task"};
  return static_cast<std::size_t>(std::distance(begin(tasks), end(tasks)));
}

}  // namespace

TEST_CASE("searches of a log take a waiter's place, and share a few threads") {
  const scratch place{"limits.max_waiters = 40"};
  server mcp{place};
  const auto large = mcp.start("seq 10000000; sleep 600");
  const auto small = mcp.start("echo ready; sleep 600");
  REQUIRE(mcp.await_output(large, "^10000000$")["matched"] == true);
  const auto threads_before = threads_of(mcp);

  std::vector<int> searches(39);
  const json never{{"job_id", large}, {"until", "[a-z]"}, {"wait_ms", 30'000}};
  for (auto& id : searches) id = mcp.begin("job_output", never);

  CHECK(mcp.await_output(small, "ready")["matched"] == true);
  searches.push_back(mcp.begin("job_output", never));
  CHECK(mcp.call("job_output", never).error == "overloaded");
  CHECK(mcp.call("job_output", {{"job_id", small}})["text"] == "ready\n");
  CHECK(mcp.call("job_cancel", {{"job_id", small}})["state"] == "cancelled");
  CHECK(threads_of(mcp) < threads_before + 20);

  for (const int id : searches) mcp.cancel(id);
  CHECK(eventually([&] { return mcp.call("runtime_status")["calls"]["awaiting_jobs"] == 0; }));
  CHECK(mcp.await_output(large, "^1$")["matched"] == true);
}

TEST_CASE("a pattern that is slow to compile holds up no other call") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start("sleep 600", {{"interactive", true}});
  const auto* tool = GENERATE("job_output", "job_input");

  for (int count = 0; count < 8; ++count)
    mcp.begin(tool, {{"job_id", job}, {"until", "\\pL{400}"}, {"wait_ms", 0}});
  const auto status = mcp.call("runtime_status");

  // Compiled while planning, none would have a place by now, or all would be done.
  CHECK(status["calls"]["awaiting_jobs"] > 0);
}

TEST_CASE("a pattern that is not valid starts and types nothing") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start("cat > typed", {{"interactive", true}});

  CHECK(mcp.call("job_start", {{"command", "true"}, {"until", "("}}).error == "invalid_argument");
  CHECK(mcp.call("job_input", {{"job_id", job}, {"text", "a\n"}, {"until", "("}}).error ==
        "invalid_argument");

  mcp.call("job_input", {{"job_id", job}, {"eof", true}});
  mcp.await_end(job);
  CHECK(place.read("typed").empty());
  CHECK(mcp.call("job_list")["jobs"].size() == 1);
}

TEST_CASE("a pattern that is slow to match keeps to its call's time") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start("head -c 4000000 /dev/urandom | tr '\\0-\\377' '[a*128][b*]'");
  mcp.await_end(job);

  const auto reply =
      mcp.call("job_output", {{"job_id", job}, {"until", "a.{1000}[cd]"}, {"wait_ms", 0}});

  CHECK(reply["matched"] == false);
  CHECK(reply["next_offset"] < 4'000'000);
}

TEST_CASE("a log's pattern that is written as for grep is told so") {
  const scratch place;
  server mcp{place};

  const auto started = mcp.call("job_start", {{"command", "echo one"}, {"until", R"(one\|two)"}});
  const auto lines =
      mcp.call("job_output", {{"job_id", started["job_id"]}, {"grep", R"(one\|two)"}});

  for (const auto& reply : {started, lines}) CHECK_THAT(reply["notes"].dump(), has("|"));
}

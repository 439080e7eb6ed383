#include <poll.h>
#include <unistd.h>

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const json held_command{{"command", "echo $$ >> started;" + until_exists("go")},
                        {"timeout_ms", 30'000}};

bool calls_become(server& mcp, const char* kind, int count) {
  return eventually([&] { return mcp.call("runtime_status")["calls"][kind] == count; });
}

}  // namespace

TEST_CASE("four calls work, 64 wait, the next is overloaded, and control calls still pass") {
  const scratch place{"limits.max_queue_ms = 60000"};
  server mcp{place};
  const auto job = mcp.start("sleep 600");
  std::vector<int> accepted(68);
  for (auto& id : accepted) id = mcp.begin("shell_run", held_command);

  const auto refused = mcp.run("touch ran");

  CHECK(refused.error == "overloaded");
  CHECK(refused["error"]["retry_after_ms"] > 0);
  CHECK(place.await_pids("started", 4).size() == 4);
  const auto calls = mcp.call("runtime_status")["calls"];
  CHECK(calls["running"] == 4);
  CHECK(calls["waiting"] == 64);
  CHECK(mcp.ask("ping")["result"] == json::object());
  CHECK(mcp.status(job)["state"] == "running");
  CHECK(mcp.call("job_cancel", {{"job_id", job}})["state"] == "cancelled");
  CHECK(mcp.run("true", {{"timeout_ms", 90'000}}).error == "timeout_over_limit");

  mcp.cancel(accepted.back());
  accepted.pop_back();
  CHECK(calls_become(mcp, "waiting", 63));
  place.touch("go");
  for (const int id : accepted) CHECK(mcp.await(id)["exit_code"] == 0);
  CHECK(place.await_pids("started").size() == 67);
  CHECK_FALSE(place.has_file("ran"));
  CHECK(calls_become(mcp, "running", 0));
}

TEST_CASE("a call that has waited too long is overloaded and never starts") {
  const scratch place{"[limits]\nmax_concurrent = 1\nmax_queue_ms = 1000"};
  server mcp{place};
  const int first = mcp.begin("shell_run", held_command);
  CHECK(mcp.run("touch ran").error == "overloaded");
  place.touch("go");
  mcp.await(first);
  CHECK(mcp.run("test -e ran")["exit_code"] == 1);
}

TEST_CASE("calls that wait on jobs hold no slot and have a bound of their own") {
  const scratch place{"[limits]\nmax_concurrent = 1\nmax_waiters = 3"};
  server mcp{place};
  const auto job = mcp.start(until_exists("go"));
  const json wait{{"job_id", job}, {"wait_ms", 30'000}};
  const std::array waiting{
      mcp.begin("job_status", wait), mcp.begin("job_output", wait),
      mcp.begin("job_start", {{"command", until_exists("go")}, {"wait_ms", 30'000}})};
  REQUIRE(calls_become(mcp, "awaiting_jobs", 3));

  CHECK(mcp.call("job_status", wait).error == "overloaded");
  CHECK(mcp.status(job)["state"] == "running");
  CHECK(mcp.run("touch go")["exit_code"] == 0);
  for (const int id : waiting) CHECK(mcp.await(id)["state"] == "completed");
}

TEST_CASE("a client that stops reading is no longer read, and loses no reply") {
  const scratch place;
  server mcp{place};
  const auto line = request(1, "tools/list").dump() + '\n';
  constexpr int far_too_many = 20'000;
  int sent = 0;
  for (pollfd room{mcp.input_fd(), POLLOUT, 0}; sent < far_too_many && ::poll(&room, 1, 500) == 1;
       ++sent) {
    mcp.send_bytes(line);
  }
  CHECK(sent < far_too_many);
  CHECK(std::ssize(mcp.finish()) == sent);
}

TEST_CASE("a flood of calls that need no slot is answered in full") {
  const scratch place{"limits.shutdown_grace_ms = 60000"};
  std::string requests;
  for (int id = 0; id < 3000; ++id) requests += call_request(id, "runtime_status").dump() + '\n';
  const auto output = run_program(place, {"serve"}, requests);
  CHECK(std::count(output.out.begin(), output.out.end(), '\n') == 3000);
  CHECK_THAT(output.out, !has(R"("isError":true)"));
}

TEST_CASE("a blocked stderr stalls no call, and the lines it costs are counted") {
  const scratch place;
  const auto unread = os::make_pipe();
  server mcp{place, {}, unread.write.get()};
  CHECK(eventually([&] {
    for (int count = 0; count < 200; ++count) mcp.begin("runtime_status");
    for (int count = 0; count < 200; ++count) mcp.receive();
    return mcp.call("runtime_status")["dropped_log_lines"] > 0;
  }));
  mcp.close_input();
  CHECK(mcp.await_exit() == 0);
  CHECK(place.await_event({{"event", "server_stop"}}) != nullptr);
}

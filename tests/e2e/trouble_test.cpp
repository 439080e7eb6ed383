// What the server does when its limits are met or its surroundings fail.
#include <csignal>

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

void replace_in(const fs::path& file, const std::string& from, const std::string& to) {
  auto bytes = read_file(file);
  write_file(file, bytes.replace(bytes.find(from), from.size(), to));
}

}  // namespace

TEST_CASE("a server whose state folder was replaced accepts no job") {
  const scratch place;
  server mcp{place};
  mcp.call("job_list");
  fs::remove_all(place.state / "store");
  run_program(place, {"call", "job_list"});

  const auto refused = mcp.call("job_start", {{"command", "true"}});
  CHECK(refused.error == "storage_failed");
  CHECK_THAT(refused.text, has("Restart"));
  CHECK(mcp.call("runtime_status")["healthy"] == false);
}

TEST_CASE("jobs start, end and are cancelled with no inotify watch to be had", "[namespaces]") {
  const scratch place;
  server mcp{place,
             {.program = {"unshare", "-Ur", "sh", "-c",
                          R"(echo 0 > /proc/sys/user/max_inotify_watches && exec "$0" "$@")",
                          BULKHEAD_PROGRAM}}};
  CHECK(mcp.await_end(mcp.start("exit 4"))["exit_code"] == 4);
  CHECK(mcp.call("job_cancel", {{"job_id", mcp.start("sleep 600")}})["state"] == "cancelled");
}

TEST_CASE("a newer keeper's records stop neither the queue nor the list") {
  const scratch place{"jobs.max_running = 3"};
  std::string unreadable;
  std::string new_ending;
  {
    server first{place};
    unreadable = first.start("sleep 600");
    new_ending = first.start(until_exists("go") + "; exit 9");
  }
  place.touch("go");
  const auto exit = place.state / "jobs" / new_ending / "exit";
  REQUIRE(eventually([&] { return fs::exists(exit); }));
  replace_in(exit, "exited", "melted");
  replace_in(place.state / "jobs" / unreadable / "started", "started 1", "started 2");

  server mcp{place};
  CHECK(mcp.await_end(mcp.start("true"))["state"] == "completed");
  CHECK(mcp.call("job_list")["jobs"].size() == 3);
  CHECK_THAT(mcp.status(unreadable).text, has("newer release"));
  CHECK(mcp.status(new_ending)["exit_code"] == 9);
}

TEST_CASE("a job that has started is never refused for want of a place to wait") {
  const scratch place{"limits.max_waiters = 1"};
  server mcp{place};
  mcp.begin("job_status", {{"job_id", mcp.start("sleep 600")}, {"wait_ms", 30'000}});
  REQUIRE(eventually([&] { return mcp.call("runtime_status")["calls"]["awaiting_jobs"] == 1; }));

  const auto started = mcp.call("job_start", {{"command", "sleep 600"}, {"wait_ms", 30'000}});
  CHECK(started.error.empty());
  CHECK(started["state"] == "running");
  CHECK_THAT(started.text, has("did not wait"));
}

TEST_CASE("jobs that leave processes have a quota, and one refused leaves no trace") {
  const scratch place{"[jobs]\nmax_running = 1\nmax_queued = 0"};
  server mcp{place};
  const auto kept = mcp.run("sleep 600 &").string("job_id");

  CHECK(mcp.run("sleep 600 & echo $BULKHEAD_JOB_ID $! > pids").error == "quota_exceeded");
  const auto refused = place.await_pids("pids").front();
  CHECK(eventually([&] { return !is_alive(refused); }));
  CHECK(eventually(
      [&] { return std::distance(fs::directory_iterator{place.state / "jobs"}, {}) == 1; }));

  mcp.call("job_cancel", {{"job_id", kept}});
  CHECK(mcp.run("sleep 600 &").error.empty());
}

TEST_CASE("a job that ends cleanly sets off no sweep") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.run("(" + until_exists("go") + ") &").string("job_id");
  mcp.start("BULKHEAD_JOB_ID=" + job + " bash -c 'echo $BULKHEAD_JOB_ID $$ > pids; sleep 600'");
  const auto bystander = place.await_pids("pids").front();

  place.touch("go");
  REQUIRE(eventually([&] { return mcp.status(job)["processes_left"] == 0; }));
  mcp.run("true");
  CHECK(is_alive(bystander));
}

TEST_CASE("a keeper that is told to stop does not pass for a cancellation") {
  const scratch place;
  server mcp{place};
  const auto job =
      mcp.start("trap 'exit 0' TERM; echo $BULKHEAD_JOB_ID $PPID > pids; sleep 600 & wait");
  ::kill(place.await_pids("pids").front(), SIGTERM);

  const auto ended = mcp.await_end(job);
  CHECK(ended["state"] == "failed");
  CHECK_THAT(ended.string("reason"), has("shutdown"));
}

TEST_CASE("pending requests are bounded in bytes as well as in number") {
  const scratch place{"limits.max_request_bytes = 200000"};
  server mcp{place};
  const json large{{"command", until_exists("go")}, {"stdin", std::string(150'000, 'x')}};
  const std::array held{mcp.begin("shell_run", large), mcp.begin("shell_run", large)};

  CHECK(mcp.call("shell_run", large).error == "overloaded");
  CHECK(mcp.run("touch go").error.empty());
  for (const int id : held) CHECK(mcp.await(id).error.empty());
  CHECK(mcp.call("shell_run", large).error.empty());
}

TEST_CASE("a broken link in place of the settings file is an error") {
  const scratch place;
  fs::create_directories(place.base / ".config/bulkhead");
  fs::create_symlink("gone", place.base / ".config/bulkhead/config.toml");
  CHECK_THAT(shell(place, BULKHEAD_PROGRAM " call job_list --state-dir '~/other' || echo exit $?"),
             has("config.toml") && has("exit 2"));
}

TEST_CASE("below the free-space floor no job is accepted, and all else goes on", "[namespaces]") {
  const scratch place{"jobs.min_free_bytes = 2000000"};
  server mcp{place, after_mounting("mkdir ../state; mount -t tmpfs -o size=4m none ../state")};
  const json key{{"idempotency_key", "first"}};
  const auto earlier = mcp.start("sleep 600", key);
  const fs::path filler =
      "/proc/" + std::to_string(mcp.pid()) + "/root" + place.state.string() + "/filler";
  write_file(filler, std::string(2'500'000, 'x'));

  const auto refused = mcp.call("job_start", {{"command", "touch ran"}});
  CHECK(refused.error == "quota_exceeded");
  CHECK_THAT(refused.text, has("jobs.min_free_bytes"));
  CHECK(mcp.run("sleep 600", {{"timeout_ms", 1}, {"on_timeout", "detach"}}).error ==
        "quota_exceeded");
  CHECK(mcp.run("seq 20000").error == "quota_exceeded");
  CHECK_THAT(mcp.call("runtime_status").text, has("new jobs are refused"));
  CHECK(mcp.start("sleep 600", key) == earlier);

  fs::remove(filler);
  CHECK(mcp.await_end(mcp.start("test ! -e ran"))["state"] == "completed");
}

// Queued jobs, once their server has gone.
#include <csignal>

#include "base/process.hpp"
#include "support/catch.hpp"
#include "support/server.hpp"
#include "support/standbys.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const std::string one_at_a_time = "jobs.max_running = 1\n";

void queue_behind_gate(server& mcp, const std::string& command) {
  mcp.start(until_exists("go"));
  REQUIRE(mcp.call("job_start", {{"command", command}})["state"] == "queued");
}

bool all_standbys_exit(const scratch& place) {
  return eventually([&] {
    return std::ranges::none_of(place.events(), [](const json& event) {
      return event["event"] == "standby_start" && is_alive(event["pid"].get<pid_t>());
    });
  });
}

}  // namespace

TEST_CASE("twenty jobs queued by brief calls all run, in order and within the limit") {
  const scratch place{one_at_a_time};
  std::string expected;
  for (int number = 1; number <= 20; ++number) {
    const auto line = std::to_string(number);
    const auto note = "echo " + line + " >> runs;";
    const auto command = "command=" + note + until_exists("go") + ';' + note;
    REQUIRE(run_program(place, {"call", "job_start", command}).status == 0);
    for (int times = 0; times < 2; ++times) expected += line + '\n';
  }

  place.touch("go");

  CHECK(eventually([&] { return place.read("runs").size() >= expected.size(); }));
  CHECK(place.read("runs") == expected);
  CHECK(all_standbys_exit(place));
}

TEST_CASE("a queued job starts however its server ended") {
  const scratch place{one_at_a_time};
  server mcp{place};
  queue_behind_gate(mcp, "touch ran");

  SECTION("its input closed") {
    mcp.finish();
  }
  SECTION("it was killed") {
    mcp.stop(SIGKILL);
  }
  SECTION("it was told to stop, with all its descendants") {
    for (const auto& each : os::descendants_of(mcp.pid())) os::send_signal(each, SIGTERM);
    mcp.stop(SIGTERM);
  }
  place.touch("go");

  CHECK(eventually([&] { return place.has_file("ran"); }));
  CHECK(place.await_event({{"event", "standby_stop"}, {"reason", "done"}}) != nullptr);
  CHECK(all_standbys_exit(place));
}

TEST_CASE("a standby is of its server's release, though the installed files have gone") {
  const scratch place{one_at_a_time};
  server mcp{place, {.program = {install_copy(place)}}};
  mcp.ask("ping");
  fs::remove_all(place.base / "prefix");
  queue_behind_gate(mcp, "touch ran");
  mcp.stop(SIGKILL);
  place.touch("go");
  CHECK(eventually([&] { return place.has_file("ran"); }));
}

TEST_CASE("a standby has none of its server's secrets, and the job has them") {
  const scratch place{one_at_a_time + "shell.secret_env.GIVEN = 'env:SOURCE'"};
  // In a namespace of ours, since it hides its environment from its own user.
  server mcp{place,
             {.env = {"SOURCE=hidden-value"}, .program = {"unshare", "-Ur", BULKHEAD_PROGRAM}}};
  queue_behind_gate(mcp, "echo ${#GIVEN} > length");
  mcp.stop(SIGKILL);

  CHECK_THAT(os::read_proc(await_standby(place), "environ"), has("PATH=") && !has("hidden-value"));
  place.touch("go");
  CHECK(eventually([&] { return place.read("length") == "12\n"; }));
}

TEST_CASE("the next server's limit replaces the standby's") {
  const scratch place{"jobs.max_running = 2"};
  server first{place};
  const auto brief = first.start("sleep 600");
  queue_behind_gate(first, "touch ran");
  first.stop(SIGKILL);
  const auto standby = await_standby(place);

  write_file(place.config, one_at_a_time);
  server second{place};
  REQUIRE(eventually([&] { return !is_alive(standby); }));
  second.call("job_cancel", {{"job_id", brief}});
  CHECK(second.call("runtime_status")["jobs"]["queued"] == 1);

  second.stop(SIGKILL);
  place.touch("go");
  CHECK(eventually([&] { return place.has_file("ran"); }));
}

TEST_CASE("a standby goes with its state folder, and does not make it again") {
  const scratch place{one_at_a_time};
  server mcp{place};
  queue_behind_gate(mcp, "touch ran");
  mcp.stop(SIGKILL);
  const auto standby = await_standby(place);

  fs::rename(place.state, place.base / "moved");

  CHECK(eventually([&] { return !is_alive(standby); }));
  CHECK_FALSE(fs::exists(place.state));
}

// Each load is bounded, and stops by itself.
#include "support/catch.hpp"
#include "support/host.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

std::string holding(int megabytes) {
  return "python3 -c 'import time; held = b\"x\" * " + std::to_string(megabytes) +
         "_000_000; print(\"held\"); time.sleep(20)'";
}

}  // namespace

TEST_CASE("a tenant has a share of the machine with no settings") {
  const scratch place;
  write_file(place.config, tenant_table(place, "ann"));
  hosted host{place};
  const auto limits = host.call("ann", "runtime_status")["limits"];
  CHECK(limits["max_memory_bytes"] == ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE) / 4);
  CHECK(limits["max_processes"] == 1024);
  CHECK(limits["max_disk_bytes"] == fs::space(place.base).capacity / 4);
}

TEST_CASE("memory and processes count for all of a tenant's commands, and the largest is stopped") {
  const scratch place{
      "[templates.default]\nlimits = { max_memory_bytes = 200_000_000, max_processes = 40 }"};
  hosted host{place};
  for (const char* name : {"ann", "bob"}) host.make_tenant(name);
  const auto [limit, small, large] = GENERATE(table<std::string, std::string, std::string>(
      {{"memory", holding(70), holding(150)},
       {"processes", "for n in {1..15}; do sleep 20 & done; echo held; wait",
        "for n in {1..30}; do sleep 20 & done; echo held; wait"}}));
  const auto first = host.call("ann", "job_start", {{"command", small}, {"until", "held"}});
  const auto neighbour = host.call("bob", "job_start", {{"command", large}, {"until", "held"}});

  const auto stopped = host.run("ann", large);

  CHECK(stopped.error == "quota_exceeded");
  CHECK(stopped["limit"] == limit);
  CHECK_THAT(stopped.text, has("this tenant's commands"));
  CHECK(host.call("ann", "job_status", {{"job_id", first["job_id"]}})["state"] == "running");
  CHECK(host.call("bob", "job_status", {{"job_id", neighbour["job_id"]}})["state"] == "running");
}

TEST_CASE("a changed share holds for a job that is running") {
  const scratch place{"[host]"};
  hosted host{place};
  host.make_tenant("ann");
  const auto job =
      host.call("ann", "job_start", {{"command", holding(100)}, {"until", "held"}})["job_id"];

  host.ask_api("PATCH", "/ann", {{"limits", {{"max_memory_bytes", 50'000'000}}}});

  CHECK(host.call("ann", "job_status", {{"job_id", job}, {"wait_ms", 30'000}})["limit"] ==
        "memory");
}

TEST_CASE("a share holds for a job when no host runs") {
  const scratch place{"[templates.default]\nlimits.max_memory_bytes = 100_000_000"};
  std::optional<hosted> host{place};
  host->make_tenant("ann");
  const auto root = host->run("ann", "pwd -P | head -c -1").string("stdout");
  const auto job =
      host->call("ann", "job_start", {{"command", until_exists("go") + "; " + holding(150)}})
          .string("job_id");
  host.reset();

  write_file(fs::path{root} / "go", "");

  REQUIRE(eventually([&] { return fs::exists(place.state / "jobs" / job / "exit"); }));
  CHECK(json::parse(run_program(place, {"jobs", "status", job, "--json"}).out)["limit"] ==
        "memory");
}

TEST_CASE("a tenant that fills its disk is stopped, and can write again once it has deleted") {
  const scratch place{"[templates.default]\nlimits.max_disk_bytes = 20_000_000"};
  hosted host{place};
  for (const char* name : {"ann", "bob"}) host.make_tenant(name);
  const std::string flood =
      GENERATE("head -c 100000000 /dev/zero > big",
               "for place in . /tmp ~; do head -c 8000000 /dev/zero > $place/big; done",
               "for n in {1..200}; do head -c 1000000 /dev/zero > big$n; sleep 0.05; done",
               "exec 3> big1 4> big2; for n in {1..200}; do head -c 1000000 /dev/zero >&$((3 + n % "
               "2)); sleep 0.05; done");

  const auto stopped = host.run("ann", flood);

  CHECK(stopped["limit"] == "disk");
  CHECK_THAT(stopped.text, has("max_disk_bytes"));
  CHECK(json::parse(host.ask_api("GET", "/ann").body)["usage"]["disk_bytes"] < 45'000'000);
  CHECK_THAT(host.run("ann", "touch more").text, has("quota exceeded") && has("Delete some"));
  CHECK(host.call("ann", "fs_write", {{"path", "more"}, {"text", "x"}}).error == "quota_exceeded");
  CHECK(host.run("bob", "touch more")["exit_code"] == 0);
  CHECK(host.run("ann", "rm -f big* /tmp/big ~/big")["exit_code"] == 0);
  CHECK(host.run("ann", "touch more")["exit_code"] == 0);
}

TEST_CASE("a command that spins gives way, and the next command does not") {
  const scratch place{"[host]"};
  hosted host{place};
  host.make_tenant("ann");
  const auto usual = host.run("ann", "nice; cut -d' ' -f2- /proc/self/autogroup")["stdout"];

  const auto spun = host.run("ann", R"(python3 -c 'import os, time
end = time.time() + 15
while os.getpriority(0, 0) < 10 and time.time() < end: pass
print(os.getpriority(0, 0) >= 10)')");

  CHECK(spun["stdout"] == "True\n");
  CHECK(host.run("ann", "nice; cut -d' ' -f2- /proc/self/autogroup")["stdout"] == usual);
}

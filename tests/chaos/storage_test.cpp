// What goes on working when the state folder does not.
#include "chaos/ledger.hpp"
#include "chaos/small_disk.hpp"
#include "support/catch.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

constexpr std::size_t page_bytes = 4096;

std::string store_of_some_jobs(const scratch& place) {
  server mcp{place};
  for (int count = 0; count < 30; ++count) {
    mcp.await_end(mcp.start("true", {{"idempotency_key", std::to_string(count)}}));
  }
  mcp.finish();
  mcp.await_exit();
  return read_file(place.state / "store/data.mdb");
}

}  // namespace

TEST_CASE("a full disk refuses new jobs, spares all else, and is recovered from") {
  const scratch place{"jobs = {max_running = 3, min_free_bytes = 0}\nlimits.max_concurrent = 8"};
  place.write("notes", "still here\n");
  server mcp{place, after_mounting(small_disk::mount)};
  const auto build = mcp.start("echo before;" + until_exists("go") + "; seq 100000; exit 7");
  const auto prompt = mcp.start("echo ready; read code; exit $code", {{"interactive", true}});
  const auto endless = mcp.start("sleep 600");
  const auto queued = mcp.start("echo >> runs");
  mcp.await_output(build, "before");
  mcp.await_output(prompt, "ready");
  const small_disk disk{mcp, place};
  GENERATE(true, false) ? disk.fill() : disk.use_up_inodes();

  const auto refused = mcp.call("job_start", {{"command", "touch refused"}});
  CHECK(refused.error == "storage_failed");
  CHECK_THAT(refused.text, has("No space left"));
  CHECK(mcp.call("runtime_status")["healthy"] == false);
  CHECK(mcp.call("fs_read", {{"path", "notes"}})["text"] == "still here\n");
  CHECK(mcp.call("job_output", {{"job_id", build}})["text"] == "before\n");
  const auto from_new_process =
      run_program(place, {"call", "job_status", "job_id=" + build, "--root", place.root}, {},
                  {.program = {"nsenter", "-U", "-m", "--preserve-credentials", "-t",
                               std::to_string(mcp.pid()), BULKHEAD_PROGRAM}});
  CHECK_THAT(from_new_process.out, has(build + " running"));

  place.touch("go");
  CHECK(mcp.await_end(build)["exit_code"] == 7);
  CHECK(mcp.call("job_input",
                 {{"job_id", prompt}, {"text", "5\n"}, {"until", "never"}})["exit_code"] == 5);
  CHECK(mcp.call("job_cancel", {{"job_id", endless}})["state"] == "cancelled");

  disk.empty();

  CHECK(eventually([&] { return place.has_file("runs"); }));
  CHECK(mcp.await_end(queued)["state"] == "completed");
  CHECK(mcp.call("runtime_status")["healthy"] == true);
  CHECK(mcp.status(build)["output_bytes"] == 7 + numbered_lines(1, 100'000).size());
  CHECK(place.read("runs") == "\n");
  CHECK_FALSE(place.has_file("refused"));
}

TEST_CASE("health returns with the space, though nothing is written") {
  const scratch place{"jobs.min_free_bytes = 0"};
  server mcp{place, after_mounting(small_disk::mount)};
  mcp.call("job_list");
  const small_disk disk{mcp, place};
  disk.fill();
  REQUIRE(mcp.call("job_start", {{"command", "true"}}).error == "storage_failed");
  CHECK(mcp.call("runtime_status")["healthy"] == false);
  disk.empty();
  CHECK(mcp.call("runtime_status")["healthy"] == true);
}

TEST_CASE("a first start on a full disk is an error and no crash") {
  const scratch place;
  const auto first = run_program(
      place, {"call", "job_list"}, {},
      after_mounting("mkdir ../state; mount -t tmpfs -o size=4k none ../state; echo > ../state/x"));
  CHECK(first.status == 1);
  CHECK_THAT(first.err, has("No space left"));
}

TEST_CASE("a damaged store is reported and left as it is") {
  const scratch place;
  const auto file = place.state / "store/data.mdb";
  const auto whole = store_of_some_jobs(place);
  dice chance{1};
  const auto noise = [&](std::size_t size) {
    std::string bytes;
    while (bytes.size() < size) bytes += static_cast<char>(chance.below(256));
    return bytes;
  };
  const auto headers = whole.substr(0, 2 * page_bytes);

  for (const auto& damaged :
       {std::string{}, whole.substr(0, 100), headers, whole.substr(0, 3 * page_bytes),
        noise(whole.size()), headers + noise(whole.size() - headers.size()),
        headers + std::string(whole.size() - headers.size(), '\0')}) {
    write_file(file, damaged);
    for (const auto& command :
         {std::vector<std::string>{"serve"}, {"call", "job_start", "command=true"}}) {
      CAPTURE(damaged.size(), command);
      const auto refused = run_program(place, command);
      CHECK(refused.status == 1);
      CHECK_THAT(refused.err, has("data.mdb is damaged"));
      CHECK((read_file(file) == damaged));
    }
  }

  // A page that is not in use does no harm.
  int reported = 0;
  for (auto at = headers.size(); at < whole.size(); at += page_bytes) {
    CAPTURE(at);
    const auto damaged = std::string{whole}.replace(at, page_bytes, noise(page_bytes));
    write_file(file, damaged);
    const auto listed = run_program(place, {"call", "job_list", "limit=100", "--json"});
    if (listed.status == 0) {
      CHECK(json::parse(listed.out)["jobs"].size() == 30);
    } else {
      ++reported;
      CHECK(listed.status == 1);
      CHECK_THAT(listed.out + listed.err, has("data.mdb is damaged"));
    }
    CHECK((read_file(file) == damaged));
  }
  CHECK(reported >= 5);
}

TEST_CASE("a store that is damaged under a server stops neither it nor its jobs") {
  const scratch place;
  server mcp{place};
  mcp.start("echo $BULKHEAD_JOB_ID $$ > pids;" + until_exists("go") + "; touch done");
  place.await_pids("pids");
  const auto file = place.state / "store/data.mdb";
  fs::resize_file(file, 2 * page_bytes);

  CHECK_THAT(mcp.call("job_list").text, has("storage_failed") && has("is damaged"));
  CHECK(mcp.call("job_start", {{"command", "true"}}).error == "storage_failed");
  CHECK(mcp.call("runtime_status")["healthy"] == false);
  CHECK(mcp.call("fs_read", {{"path", "pids"}}).error.empty());
  mcp.run("touch go");
  CHECK(eventually([&] { return place.has_file("done"); }));
  CHECK(fs::file_size(file) == 2 * page_bytes);
}

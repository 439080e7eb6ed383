// A runner's folder that stops answering. Opening a FIFO blocks as a dead mount does.
#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

/// Two runners, whose Slurm holds every job in its queue. The one job of `hung` then hangs.
struct hung_cluster {
  hung_cluster() {
    const auto names = (place.base / "names").string();
    write_script(place, "sbatch", "grep -o 'bulkhead-job_\\w*' <<< $* >> " + names + "; echo 7");
    write_script(place, "squeue", "touch " + names + "; sed 's/$/|7|PENDING||None/' " + names);
    write_script(place, "scancel", "echo $* >> " + (place.root / "cancelled").string());
    job = mcp.start("true", {{"runner", "hung"}});
    REQUIRE(is_submitted(job));
    record = (place.state / "jobs" / job / "slurm").string();
    shell(place, "cp " + record + " kept; mkfifo fifo; ln fifo link; mv link " + record);
  }

  bool is_submitted(const std::string& id) {
    return eventually([&] { return mcp.status(id)["slurm_job_id"] == "7"; });
  }

  const scratch place{
      "[runners.hung]\nkind = 'slurm'\nbin_dir = 'bin'\npoll_ms = 100\n"
      "[runners.sound]\nkind = 'slurm'\nbin_dir = 'bin'"};
  server mcp{place};
  std::string job;
  std::string record;
};

}  // namespace

TEST_CASE_METHOD(hung_cluster, "a hung cluster folder holds up no other job") {
  CHECK_THAT(mcp.status(job).text, has("as last recorded") && has("does not answer"));

  CHECK(mcp.await_end(mcp.start("exit 3"))["exit_code"] == 3);
  CHECK(is_submitted(mcp.start("true", {{"runner", "sound"}})));
  CHECK(mcp.call("job_list")["jobs"].size() == 3);
  CHECK(eventually([&] { return mcp.call("runtime_status")["healthy"] == true; }));
  CHECK_THAT(run_program(place, {"call", "job_start", "command=exit 4", "wait_ms=30000"}).out,
             has("exit 4"));
  CHECK_THAT(run_program(place, {"jobs", "list"}).out, has(job));
}

TEST_CASE_METHOD(hung_cluster, "a hung cluster folder takes no job, and is recovered from") {
  mcp.status(job);
  const auto refused = mcp.call("job_start", {{"command", "true"}, {"runner", "hung"}});
  CHECK(refused.error == "storage_failed");
  CHECK_THAT(refused.text, has("runner hung") && has("does not answer"));

  shell(place, "mv kept " + record + "; : <> fifo");

  CHECK(is_submitted(job));
  const auto later = mcp.start("true", {{"runner", "hung"}});
  CHECK(is_submitted(later));
  // The folder of the refused job, which has its environment, was made late and has gone again.
  CHECK(eventually([&] {
    return std::distance(fs::directory_iterator{place.state / "runners/hung/jobs"}, {}) == 2;
  }));
}

TEST_CASE_METHOD(hung_cluster,
                 "a job_start that is cancelled while its folder is slow makes no job") {
  mcp.status(job);
  const auto unwanted = mcp.begin("job_start", {{"command", "true"}, {"runner", "hung"}});
  for (int round = 0; round < 2; ++round)
    mcp.call("runtime_status");  // So the store has the request.
  mcp.cancel(unwanted);
  REQUIRE(eventually([&] { return mcp.call("runtime_status")["calls"]["running"] == 0; }));

  shell(place, "mv kept " + record + "; : <> fifo");

  REQUIRE(is_submitted(job));
  CHECK(is_submitted(mcp.start("true", {{"runner", "hung"}})));
  CHECK(mcp.call("job_list")["jobs"].size() == 2);
}

TEST_CASE_METHOD(hung_cluster, "Slurm is told to cancel a job whose folder hangs") {
  mcp.begin("job_cancel", {{"job_id", job}});
  CHECK(eventually([&] { return place.read("cancelled").find(job) != std::string::npos; }));
}

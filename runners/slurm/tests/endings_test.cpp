#include "runners/slurm/endings.hpp"

#include "support/catch.hpp"

using namespace bulkhead;
using os::ending;
using slurm::conclude_from;

TEST_CASE("a node's notice names an ending that the controller has forgotten") {
  const auto [notice, named] = GENERATE(table<std::string, std::string>({
      {"*** JOB 7 ON n1 CANCELLED AT 2026-01-01T00:00:00 DUE TO NODE FAILURE, SEE SLURMCTLD LOG "
       "***",
       "NODE_FAIL"},
      {"Detected 1 oom-kill event(s) in StepId=7.batch.", "OUT_OF_MEMORY"},
      {"Detected 1 oom_kill event in StepId=7.batch.", "OUT_OF_MEMORY"},
  }));
  CHECK(conclude_from({.has_started = true, .notices = notice}).slurm_ending == named);
}

TEST_CASE("an exit with 0 is doubted only if Slurm had begun to stop the job") {
  const os::command_exit clean{.exit_code = 0};
  CHECK(slurm::may_be_slurms_doing(clean, "*** JOB 7 ON n1 CANCELLED AT 2026-01-01T00:00:00 ***"));
  CHECK_FALSE(slurm::may_be_slurms_doing(clean, "Detected 1 oom_kill event"));
  CHECK(slurm::may_be_slurms_doing({.exit_code = 2}, "Detected 1 oom_kill event"));
  CHECK_FALSE(slurm::may_be_slurms_doing({.exit_code = 2}, ""));
}

TEST_CASE("a job that left no trace is lost only if it started") {
  CHECK(conclude_from({.has_started = true}).exit.ending == ending::lost);
  CHECK(conclude_from({}).exit.ending == ending::spawn_failed);
}

TEST_CASE("a keeper that cannot start on a node is quoted") {
  const auto found =
      conclude_from({.slurm_state = "FAILED", .notices = "a warning\nbwrap is missing\n"});
  CHECK(found.exit.error == "it did not start on the node: bwrap is missing");
}

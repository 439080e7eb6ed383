// Release 0.2.0 wrote these forms, and reads them if it shares the state folder.
#include "runners/slurm/job_details.hpp"
#include "runners/slurm/snapshot.hpp"
#include "storage/job_codec.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const std::string stored_job =
    R"({"command":"true","created_at_ms":1,"cwd":"/w","id":"job_1","keeper_level":6,)"
    R"("output_bytes":0,"placement":{"cpus":2,"folder":"/shared","memory_mb":64,"poll_ms":100,)"
    R"("runner":"hpc","sbatch_options":["--qos=low"],"search_path":"/bin","slurm_conf":""},)"
    R"("processes_left":0,"sequence":1,"state":"running","stored_bytes":0,"tenant":"t",)"
    R"("workspace":"/w"})";

}  // namespace

TEST_CASE("a job's record is written as 0.2.0 wrote it") {
  auto record = decode_job(stored_job).value();
  record.placement->details = record.placement->details.get<slurm::job_details>();
  CHECK(encode_job(record, "{}") == stored_job);
}

TEST_CASE("the marker of a 0.2.0 keeper says where its job runs") {
  const scratch place;
  place.write("started",
              "started 1\npid 1 9\nstart_ticks 1 5\nboot_id 1 b\nstarted_at_ms 1 1\n"
              "slurm_job_id 2 17\nnode 2 n1\n\n");
  job_snapshot now{decode_job(stored_job).value()};

  slurm::add_to_snapshot(now, os::job_folder{place.root});

  CHECK(now.job.placement->details["slurm_job_id"] == "17");
  CHECK(now.job.placement->details["node"] == "n1");
  CHECK(os::to_record(now.evidence.marker.value()).text("slurm_job_id") == "17");
}

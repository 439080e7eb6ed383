// The copies of the keeper and its library that a cluster's nodes run.
#include <csignal>

#include "runners/slurm/keeper_copy.hpp"
#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("an upgrade's library is copied, and jobs from before it keep theirs") {
  const scratch place;
  const auto shared = place.root / "shared";
  const auto library_after_installing = [&](const std::string& library) {
    place.write("keeper", "program");
    place.write("line-buffering.so", library);
    const auto keeper = slurm::copy_keeper(os::keeper_program{place.root / "keeper"}, shared);
    return (shared / "jobs/id" / keeper).lexically_normal().replace_filename("line-buffering.so");
  };

  const auto before = library_after_installing("old");
  const auto after = library_after_installing("new");

  CHECK(read_file(before) == "old");
  CHECK(read_file(after) == "new");
}

TEST_CASE("a job that a standby submits has the gate and the library beside its keeper") {
  const scratch place{"[runners.far]\nkind = 'slurm'\nbin_dir = 'bin'\npoll_ms = 100"};
  const auto folder = place.state / "runners/far";
  write_script(
      place, "sbatch",
      "ls " + folder.string() + "/keepers/* > " + (place.root / "copied").string() + "; echo 7");
  write_script(place, "squeue", "true");
  server mcp{place};
  mcp.call("job_list");
  write_file(folder / "keepers", "in the way");
  mcp.start("true", {{"runner", "far"}});

  mcp.stop(SIGKILL);
  fs::remove(folder / "keepers");

  REQUIRE(eventually([&] { return !place.read("copied").empty(); }));
  CHECK(place.read("copied") == "bulkhead-gate\nbulkhead-keeper\nline-buffering.so\n");
}

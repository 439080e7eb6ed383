// A job that was stored by a Bulkhead with a kind of runner that this one lacks.
#include "base/random_id.hpp"
#include "storage/job_store.hpp"
#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a job of an unknown runner says so, is kept whole, and holds up no other") {
  const scratch place;
  const job stored{.id = os::new_job_id(),
                   .tenant = workspace_tenant(place.root),
                   .workspace = place.root,
                   .command = "touch ran",
                   .cwd = place.root,
                   .placement = placement{"far", place.base / "shared", {{"queue", "night"}}},
                   .created_at = wall_clock_now()};
  job_store{state_folder{place.state}, {}}.submit(
      stored, launch{.command = stored.command, .cwd = stored.cwd}, {});

  server mcp{place};
  const auto status = mcp.status(stored.id);
  CHECK(status["runner"] == "far");
  CHECK_THAT(status.string("reason"), has("built without the kind of runner that far is"));
  CHECK(mcp.await_end(mcp.start("exit 3"))["exit_code"] == 3);
  CHECK(mcp.call("job_list")["jobs"].size() == 2);
  mcp.finish();

  CHECK_FALSE(place.has_file("ran"));
  CHECK(job_store{state_folder{place.state}, {}}.find(stored.id).value().job.placement ==
        stored.placement);
}

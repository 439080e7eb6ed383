// The disk under the state folder, and what others do to its files.
#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("the disk guard is on by default, at a size that fits the disk") {
  const auto [size, floor] =
      GENERATE(table<std::string, int>({{"4m", 256 * 1024}, {"100g", 64 * 1024 * 1024}}));
  const scratch place;
  server mcp{place,
             after_mounting("mkdir ../state; mount -t tmpfs -o size=" + size + " none ../state")};
  CHECK(mcp.call("runtime_status")["limits"]["min_free_bytes"] == floor);
  CHECK(mcp.await_end(mcp.start("true"))["state"] == "completed");
}

TEST_CASE("by default a disk that is nearly full takes no new job") {
  const scratch place;
  server mcp{place, after_mounting("mkdir ../state; mount -t tmpfs -o size=8m none ../state;"
                                   "head -c 7700K /dev/zero > ../state/filler")};
  const auto refused = mcp.call("job_start", {{"command", "true"}});
  CHECK(refused.error == "quota_exceeded");
  CHECK_THAT(refused.text, has("jobs.min_free_bytes"));
}

TEST_CASE("a state folder on a network file system is refused with the remedy") {
  const scratch place;
  // Only root can mount NFS, so the program is shown its own mount table with one type changed.
  const auto remote = after_mounting(
      "mkdir -p ../state; mount -t tmpfs remote ../state;"
      "sed 's/ - tmpfs remote / - nfs4 remote /' /proc/$$/mountinfo > ../mounts;"
      "mount --bind ../mounts /proc/$$/mountinfo");
  for (const auto& command :
       {std::vector<std::string>{"serve"}, {"call", "job_list"}, {"doctor"}}) {
    CAPTURE(command);
    const auto refused = run_program(place, command, {}, remote);
    CHECK(refused.status == 1);
    CHECK_THAT(refused.err + refused.out, has("network file system (nfs4)") && has("state_dir = "));
  }
}

TEST_CASE("queued jobs start though the doorbell was deleted or replaced") {
  const scratch place{"jobs.max_running = 1"};
  server mcp{place};
  mcp.start(until_exists("go"));
  mcp.start(until_exists("again"));
  mcp.start("touch ran");

  shell(place,
        GENERATE("rm ../state/doorbells/*", "rm -r ../state/doorbells",
                 "mv ../state/doorbells/* ../old", "touch ../new; mv ../new ../state/doorbells/*"));
  place.touch("go");
  REQUIRE(eventually([&] { return mcp.call("runtime_status")["jobs"]["queued"] == 1; }));
  place.touch("again");

  CHECK(eventually([&] { return place.has_file("ran"); }));
}

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("output that a full disk did not take is put down to the disk") {
  const scratch place;
  server mcp{place, after_mounting("mkdir ../state; mount -t tmpfs -o size=32m none ../state")};
  const std::string before = GENERATE("", "seq 5000;");
  const auto job = mcp.start(before + "touch ready;" + until_exists("full") +
                             "; seq 100000; touch lost;" + until_exists("freed") + "; echo after");
  REQUIRE(eventually([&] { return place.has_file("ready"); }));
  const auto filler =
      fs::path{"/proc/" + std::to_string(mcp.pid()) + "/root" + place.state.string()} / "filler";
  write_file(filler, std::string(std::size_t{32} << 20, 'x'));
  place.touch("full");
  REQUIRE(eventually([&] { return place.has_file("lost"); }));
  fs::remove(filler);
  place.touch("freed");
  mcp.await_end(job);

  const auto page =
      mcp.call("job_output", {{"job_id", job}, {"offset", before.empty() ? 0 : 50'000}});

  CHECK_THAT(page.text, has("the disk was full") && !has("newest"));
  CHECK_THAT(page["notes"].dump(), has("the disk was full"));
}

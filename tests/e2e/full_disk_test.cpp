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

TEST_CASE("the tail of a log that filled the disk is the end of what is stored") {
  const scratch place{"jobs.min_free_bytes = 0"};
  server mcp{place, after_mounting("mkdir ../state; mount -t tmpfs -o size=6m none ../state")};

  const auto ended = mcp.call(
      "job_start",
      {{"command", "yes 0123456789 | head -c 9000000; echo END; exit 1"}, {"wait_ms", 30'000}});

  REQUIRE(ended["exit_code"] == 1);
  const auto lost = ended["dropped_bytes"].get<std::size_t>();
  const auto tail = ended.string("output_tail");
  CHECK_THAT(tail, has("0123456789\n"));
  CHECK(ended["skipped_bytes"] == 9'000'004 - lost - tail.size());
  CHECK_THAT(ended["notes"].dump(), has(std::to_string(lost) + " bytes were lost: the disk"));
  CHECK(ended["eof"] == true);
}

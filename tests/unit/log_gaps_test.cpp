#include "keeper/job_log.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("what a log dropped at its limit is not put down to the disk") {
  const scratch place;
  os::log_writer{place.root, 800}.append(std::string(5000, 'x'));
  const os::log_reader log{place.root};
  REQUIRE(log.stored_bytes() <= 800);
  CHECK(log.refused_bytes(0, 5000) == 0);
}

TEST_CASE("what is missing after a log's first file is what the disk did not take") {
  const scratch place;
  place.write("log.00000000000000000100", "");
  place.write("log.00000000000000000150", "0123456789");
  const os::log_reader log{place.root};
  CHECK(log.refused_bytes(0, 150) == 50);
  CHECK(log.refused_bytes(140, 200) == 10 + 40);
}

#include "tools/files/disk/listing_cache.hpp"

#include <fmt/core.h>

#include "base/descriptor.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("the pages of a large folder share one listing, until the folder changes") {
  const scratch place;
  for (int number = 0; number < 3000; ++number) place.touch(fmt::format("{:04}", number));
  const auto from = [&](const char* name) {
    return os::cached_listing(os::open_file(place.root, O_RDONLY).get(), name, 2000, {});
  };

  std::shared_ptr<const os::listing> kept;
  REQUIRE(eventually([&] {
    kept = from("0100");
    return from("2099") == kept;
  }));
  CHECK(from("0099")->entries.front().name == "0099");
  CHECK(from("2100")->entries.back().name == "2999");

  place.touch("0500a");
  CHECK(from("0500")->entries[1].name == "0500a");
}

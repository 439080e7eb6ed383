#include "base/worker_pool.hpp"

#include "support/catch.hpp"
#include "support/scratch.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a pool of one thread runs all its tasks, in order") {
  std::vector<int> ran;
  os::worker_pool lane{1};
  for (int number = 0; number < 1000; ++number) lane.run([&ran, number] { ran.push_back(number); });

  lane.finish_unless_stuck(std::chrono::minutes{1});

  CHECK(ran.size() == 1000);
  CHECK(std::ranges::is_sorted(ran));
}

TEST_CASE("a task's result or error reaches whoever submitted it") {
  os::worker_pool pool{2};
  CHECK(pool.submit([] { return 7; }).get() == 7);
  CHECK_THROWS_WITH(pool.submit([] { throw std::runtime_error{"no disk"}; }).get(), "no disk");
}

TEST_CASE("a stuck task outlives its pool, and those behind it still run") {
  std::promise<void> disk_is_back;
  std::future<int> behind;
  {
    os::worker_pool lane{1};
    lane.run([awaited = disk_is_back.get_future().share()] { awaited.wait(); });
    behind = lane.submit([] { return 7; });
    REQUIRE(eventually([&] { return lane.is_stuck(milliseconds{1}); }));
    CHECK_FALSE(lane.is_stuck(std::chrono::hours{1}));
    lane.finish_unless_stuck(milliseconds{1});
  }

  disk_is_back.set_value();

  CHECK(behind.get() == 7);
}

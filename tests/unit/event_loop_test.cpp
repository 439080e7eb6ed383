#include "base/event_loop.hpp"

#include <stdexcept>
#include <thread>
#include <vector>

#include "support/catch.hpp"

using namespace bulkhead;

TEST_CASE("posted callbacks run in order, and a stop keeps the rest for the next run") {
  os::event_loop loop;
  std::vector<int> ran;
  loop.post([&] {
    ran.push_back(1);
    loop.post([&] { ran.push_back(4); });
  });
  loop.post([&] {
    ran.push_back(2);
    loop.stop();
  });
  loop.post([&] { ran.push_back(3); });

  loop.run();
  CHECK(ran == std::vector{1, 2});
  loop.run_ready();
  CHECK(ran == std::vector{1, 2, 3, 4});
}

TEST_CASE("a callback that throws does not take the others with it") {
  os::event_loop loop;
  bool has_run = false;
  loop.post([] { throw std::runtime_error{"a bug"}; });
  loop.post([&] { has_run = true; });

  CHECK_THROWS(loop.run());
  loop.run_ready();

  CHECK(has_run);
}

TEST_CASE("callbacks that post without end do not keep timers from firing") {
  os::event_loop loop;
  bool has_fired = false;
  const std::function<void()> again = [&] { loop.post(again); };
  const auto timer = loop.after(milliseconds{1}, [&] {
    has_fired = true;
    loop.stop();
  });
  again();

  loop.run();

  CHECK(has_fired);
}

TEST_CASE("no post from another thread is lost as a batch runs empty") {
  constexpr int posts = 20'000;
  os::event_loop loop;
  int ran = 0;
  const std::jthread poster{[&] {
    for (int count = 0; count < posts; ++count) {
      loop.post([&] {
        if (++ran == posts) loop.stop();
      });
    }
  }};

  loop.run();

  CHECK(ran == posts);
}

TEST_CASE("a cancelled timer never fires, and lets go at once of what it holds") {
  os::event_loop loop;
  const auto fired = std::make_shared<std::vector<int>>();
  auto dropped = loop.after(milliseconds{0}, [fired] { fired->push_back(0); });
  dropped.reset();
  CHECK(fired.use_count() == 1);

  // Both are due in the same turn of the loop.
  const auto first = loop.after(milliseconds{0}, [&] {
    fired->push_back(1);
    dropped.reset();
  });
  dropped = loop.after(milliseconds{0}, [fired] { fired->push_back(2); });
  const auto last = loop.after(milliseconds{5}, [&] { loop.stop(); });
  loop.run();

  CHECK(*fired == std::vector{1});
}

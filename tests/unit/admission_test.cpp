#include "actors/actor_kind.hpp"
#include "actors/fair_slots.hpp"
#include "actors/slot_queue.hpp"
#include "base/rate_limit.hpp"
#include "support/catch.hpp"

using namespace bulkhead;

TEST_CASE("slots go to callers in order, and one too many is refused") {
  slot_queue<char> slots{1, 2};
  REQUIRE(slots.request('a') == admission::granted);
  REQUIRE(slots.request('b') == admission::queued);
  REQUIRE(slots.request('c') == admission::queued);
  CHECK(slots.request('d') == admission::refused);

  slots.withdraw([](char caller) { return caller == 'b'; });
  CHECK(slots.request('e') == admission::queued);
  CHECK(slots.release() == 'c');
  CHECK(slots.release() == 'e');
  CHECK(slots.release() == std::nullopt);
  CHECK(slots.counts().running == 0);
}

TEST_CASE("restarts escalate only when too many fall within the period") {
  const actor_kind policy{"test", restart::permanent, 2, milliseconds{100}};
  const auto at = [](int time) { return steady_clock::time_point{milliseconds{time}}; };
  restart_history history;
  CHECK(history.after_end(policy, true, at(0)) == next_step::restart);
  CHECK(history.after_end(policy, false, at(60)) == next_step::restart);
  CHECK(history.after_end(policy, true, at(100)) == next_step::restart);
  CHECK(history.after_end(policy, true, at(120)) == next_step::escalate);
}

TEST_CASE("each kind of actor has its own number of restarts in 10 s") {
  const auto [kind, allowed] = GENERATE(table<actor_kind, int>({{kinds::store, 5},
                                                                {kinds::tenant, 5},
                                                                {kinds::budget, 5},
                                                                {kinds::session, 20},
                                                                {kinds::job, 100}}));
  const auto at = [](int time) { return steady_clock::time_point{milliseconds{time}}; };
  restart_history history;
  for (int count = 0; count < allowed; ++count)
    REQUIRE(history.after_end(kind, true, at(0)) == next_step::restart);
  CHECK(history.after_end(kind, true, at(9'999)) == next_step::escalate);
  CHECK(history.after_end(kind, true, at(10'000)) == next_step::restart);
}

TEST_CASE("a call is never restarted, and a job only when it fails") {
  restart_history history;
  CHECK(history.after_end(kinds::call, true, {}) == next_step::let_go);
  CHECK(history.after_end(kinds::job, false, {}) == next_step::let_go);
  CHECK(history.after_end(kinds::job, true, {}) == next_step::restart);
}

TEST_CASE("a host's slot goes to the tenant that holds the fewest, and a quarter is kept back") {
  fair_slots<int> slots{4};
  const auto granted = [&] {
    std::vector<int> callers;
    while (const auto next = slots.grant_next()) callers.push_back(next->second);
    return callers;
  };
  for (const int caller : {1, 2, 3, 4, 5}) slots.request("a", caller);
  REQUIRE(granted() == std::vector{1, 2, 3});
  for (const int caller : {6, 7}) slots.request("b", caller);
  slots.request("c", 8);
  REQUIRE(granted() == std::vector{6});

  slots.release("a");
  CHECK(granted() == std::vector{8});
  slots.release("c");
  CHECK(granted().empty());
  slots.release("a");
  CHECK(granted() == std::vector{4});

  CHECK(slots.withdraw("a", [](int caller) { return caller == 5; }) == 1);
  CHECK(slots.counts().running == 3);
  CHECK(slots.counts().waiting == 1);
}

TEST_CASE("a rate limit allows a second's worth at once, and then one at each interval") {
  const auto at = [](int time) { return steady_clock::time_point{milliseconds{10'000 + time}}; };
  rate_limit four{4};
  for (int count = 0; count < 4; ++count) REQUIRE_FALSE(four.take(at(0)).has_value());
  CHECK(four.take(at(0)) == milliseconds{250});
  CHECK(four.take(at(200)) == milliseconds{50});
  CHECK_FALSE(four.take(at(250)).has_value());
  CHECK(four.take(at(250)).has_value());
}

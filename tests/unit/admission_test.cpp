#include "actors/fair_slots.hpp"
#include "actors/restart_policy.hpp"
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

TEST_CASE("a gate gets its permit back when the last copy goes") {
  gate one{1};
  auto held = one.try_enter();
  auto copy = held;
  held.reset();
  CHECK_FALSE(one.try_enter());
  copy.reset();
  CHECK(one.try_enter());
}

TEST_CASE("restarts escalate only when too many fall within the period") {
  const restart_policy policy{"test", restart::permanent, 2, milliseconds{100}};
  const auto at = [](int time) { return steady_clock::time_point{milliseconds{time}}; };
  restart_history history;
  CHECK(history.judge(policy, true, at(0)) == verdict::restart);
  CHECK(history.judge(policy, false, at(60)) == verdict::restart);
  CHECK(history.judge(policy, true, at(100)) == verdict::restart);
  CHECK(history.judge(policy, true, at(120)) == verdict::escalate);
}

TEST_CASE("a call is never restarted, and a job only when it fails") {
  restart_history history;
  CHECK(history.judge(policy_of(actor_kind::call), true, {}) == verdict::let_go);
  CHECK(history.judge(policy_of(actor_kind::job), false, {}) == verdict::let_go);
  CHECK(history.judge(policy_of(actor_kind::job), true, {}) == verdict::restart);
}

TEST_CASE("a host's slot goes to the tenant that holds the fewest, and a quarter is kept back") {
  fair_slots slots;
  slots.set_capacity(4);
  std::map<std::uint64_t, permit> held;
  const auto ask = [&](const char* tenant, std::uint64_t caller) {
    slots.request(tenant, caller, [&held, caller](permit slot) { held[caller] = std::move(slot); });
  };
  for (const std::uint64_t caller : {1U, 2U, 3U, 4U, 5U}) ask("a", caller);
  REQUIRE(held.size() == 3);
  for (const std::uint64_t caller : {6U, 7U}) ask("b", caller);
  ask("c", 8);
  REQUIRE(held.contains(6));

  held[1].reset();
  CHECK(held.contains(8));
  held[8].reset();
  held[2].reset();
  CHECK(held.contains(4));
  held[4].reset();
  slots.withdraw("a", 5);
  CHECK(slots.waiting("a") == 0);
  slots.withdraw("b", 7);
  for (const std::uint64_t caller : {3U, 5U, 6U, 7U}) held[caller].reset();
  CHECK(slots.counts().running == 0);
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

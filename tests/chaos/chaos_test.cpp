// docs/reliability.md says what is done and what is checked. Only `./dev chaos` runs `[.long]`.
#include "chaos/play.hpp"
#include "chaos/scenarios.hpp"
#include "support/catch.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("any actor is killed", "[short]") {
  play([](auto seed) { kill_actors(seed, 1, every_kind, 2000, counts); }, 20);
}

TEST_CASE("actors are killed by the thousand each second", "[.long]") {
  play([](auto seed) { kill_actors(seed, 1, every_kind, 20'000, counts); }, 15);
}

// A new budget starts with all its slots, which would hide one that was not given back.
TEST_CASE("actors are killed around a budget that lives") {
  play([](auto seed) { kill_actors(seed, 1, "call,session,job,store", 2000, counts); }, 12);
}

TEST_CASE("two servers on one state folder lose actors", "[short]") {
  play([](auto seed) { kill_actors(seed, 2, every_kind, 2000, counts); }, 10);
}

TEST_CASE("a server is killed at any moment, and keepers are forged", "[short]") {
  play([](auto seed) { kill_servers(seed, false, 25, 150, counts); }, 6);
}

TEST_CASE("a server is killed beside another") {
  play([](auto seed) { kill_servers(seed, true, 25, 150, counts); }, 6);
}

TEST_CASE("servers are killed within their first few calls", "[.long]") {
  play([](auto seed) { kill_servers(seed, false, 250, 50, counts); }, 12);
}

TEST_CASE("the disk fills and empties") {
  play([](auto seed) { fill_disk(seed, 6, counts); }, 10);
}

TEST_CASE("the server is killed at each step of a job and a queued one") {
  play(
      [](auto seed) {
        kill_at_each_step(seed, "server", {{work::exits, work::exits}}, counts);
      },
      3);
}

TEST_CASE("the server is killed at each step of a cancel") {
  play([](auto seed) { kill_at_each_step(seed, "server", {{work::spreads}}, counts); }, 3);
}

TEST_CASE("the server is killed at each step of cancelling a queued job") {
  const script plan{.commands = {work::spreads, work::exits}, .cancels_last = true};
  play([&](auto seed) { kill_at_each_step(seed, "server", plan, counts); }, 3);
}

TEST_CASE("the server is killed at each step of a command that detaches") {
  play([](auto seed) { kill_at_each_step(seed, "server", {{work::detaches}}, counts); }, 3);
}

TEST_CASE("the server is killed at each step of sweeping up a lost job") {
  play([](auto seed) { kill_at_each_step(seed, "server", {{work::spreads}, true}, counts); }, 3);
}

TEST_CASE("a keeper is killed at each step of a job and a queued one") {
  play(
      [](auto seed) {
        kill_at_each_step(seed, "keeper", {{work::exits, work::exits}}, counts);
      },
      3);
}

TEST_CASE("a keeper is killed at each step of a cancel") {
  play([](auto seed) { kill_at_each_step(seed, "keeper", {{work::spreads}}, counts); }, 3);
}

TEST_CASE("a keeper is killed at each step of a command that detaches") {
  play([](auto seed) { kill_at_each_step(seed, "keeper", {{work::detaches}}, counts); }, 3);
}

// Cases run in the order in which they stand.
TEST_CASE("the long form has done what the docs claim", "[.long]") {
  CHECK(counts.actor_kills >= 300'000);
  CHECK(counts.server_kills >= 3000);
}

// docs/reliability.md says what is done and what is checked.
#include <fmt/core.h>

#include <cstdlib>

#include "chaos/scenarios.hpp"
#include "support/catch.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

std::uint64_t chosen_seed() {
  const char* given = std::getenv("CHAOS_SEED");
  return given != nullptr ? std::stoull(given) : 1;
}

/// Plays a scenario once, or in the long form with one seed after another.
template <class Scenario>
void play(Scenario scenario, int long_rounds) {
  const int rounds = std::getenv("CHAOS_LONG") != nullptr ? long_rounds : 1;
  for (auto seed = chosen_seed(); seed < chosen_seed() + static_cast<std::uint64_t>(rounds);
       ++seed) {
    INFO("CHAOS_SEED=" << seed);
    REQUIRE_NOTHROW(scenario(seed));  // Caught while the seed is still there to be printed.
  }
}

struct reported_tally : tally {
  ~reported_tally() {
    if (requests + jobs == 0) return;
    fmt::print(
        "Killed {} actors, {} servers and {} keepers, over {} requests in traffic and {} jobs.\n",
        actor_kills, server_kills, keeper_kills, requests, jobs);
  }
} counts;

}  // namespace

TEST_CASE("any actor is killed", "[short]") {
  play([](auto seed) { kill_actors(seed, 1, every_kind, 2000, counts); }, 20);
}

// A new budget starts with all its slots, which would hide one that was not given back.
TEST_CASE("actors are killed around a budget that lives") {
  play([](auto seed) { kill_actors(seed, 1, "call,session,job,store", 2000, counts); }, 12);
}

TEST_CASE("two servers on one state folder lose actors", "[short]") {
  play([](auto seed) { kill_actors(seed, 2, every_kind, 2000, counts); }, 10);
}

TEST_CASE("a server is killed at any moment, and keepers are forged", "[short]") {
  play([](auto seed) { kill_servers(seed, false, 25, counts); }, 20);
}

TEST_CASE("a server is killed beside another") {
  play([](auto seed) { kill_servers(seed, true, 25, counts); }, 20);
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

TEST_CASE("upstreams and the actors around them are killed", "[short]") {
  play([](auto seed) { kill_upstreams(seed, "all", 25, counts); }, 10);
  play([](auto seed) { kill_upstreams(seed, "upstream,call", 25, counts); }, 10);
}

// A host runs only as an ordinary user, so these need BULKHEAD_TEST_SANDBOX.
TEST_CASE("one tenant's group is killed, and the other has no error", "[host]") {
  play([](auto seed) { kill_hosted_actors(seed, true, 1000, counts); }, 5);
}

TEST_CASE("any actor of a host is killed", "[host]") {
  play([](auto seed) { kill_hosted_actors(seed, false, 1000, counts); }, 5);
}

TEST_CASE("a host is killed at any moment", "[host]") {
  play([](auto seed) { kill_hosts(seed, 10, counts); }, 5);
}

// Hidden, and named by `./dev chaos`. Cases run in the order in which they stand.
TEST_CASE("the long form has done what the docs claim", "[.long]") {
  CHECK(counts.actor_kills >= 100'000);
  CHECK(counts.server_kills >= 1000);
}

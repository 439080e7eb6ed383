#pragma once

#include <fmt/core.h>

#include <cstdlib>

#include "chaos/traffic.hpp"
#include "support/catch.hpp"

namespace bulkhead::testing {

inline std::uint64_t chosen_seed() {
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
};
inline reported_tally counts;

}  // namespace bulkhead::testing

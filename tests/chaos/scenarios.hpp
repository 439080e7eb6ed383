#pragma once

/// Each runs on a scratch of its own, audits it, and adds what it did to `counts`. The seed decides
/// the workload and the victims; how they interleave is up to the machine.

#include "chaos/traffic.hpp"

namespace bulkhead::testing {

/// Servers that share a state folder each lose so many actors of these kinds, with commas.
void kill_actors(std::uint64_t seed, std::size_t servers, const std::string& kinds,
                 std::size_t kills, tally& counts);
inline constexpr const char* every_kind = "store,tenant,budget,session,call,job";

/// A server is killed so many times, at any moment, beside another or alone. While it is down,
/// keepers die and their pids and boot ids are forged. Each lives for up to `most_steps` of
/// traffic.
void kill_servers(std::uint64_t seed, bool has_companion, std::size_t kills, std::size_t most_steps,
                  tally& counts);

/// The state folder's disk fills and empties, so many times.
void fill_disk(std::uint64_t seed, std::size_t times, tally& counts);

struct script {
  std::vector<work> commands;
  bool loses_keeper = false;  // How one that never ends is ended, if not by a cancel.
  bool cancels_last = false;  // While it is queued.
};

/// A run for each step that the `victim`, "server" or "keeper", takes in the script.
void kill_at_each_step(std::uint64_t seed, const std::string& victim, const script& plan,
                       tally& counts);

}  // namespace bulkhead::testing

#pragma once

/// What only a job on a cluster has.

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace bulkhead {

/// What `runner` is called when it means this machine.
inline constexpr const char* local_runner_name = "local";

inline constexpr milliseconds longest_poll_interval{600'000};

struct slurm_installation {
  std::string conf;         // Empty for Slurm's default.
  std::string search_path;  // The PATH of its programs, and of the keeper on a node.

  auto operator<=>(const slurm_installation&) const = default;  // NOLINT: a false alarm of clang 14
};

/// How to reach a cluster. Each job keeps a copy, so it outlasts a change of the settings.
struct cluster_access {
  slurm_installation slurm;
  std::string folder;  // Shared with the nodes.
  std::vector<std::string> sbatch_options;
  milliseconds poll_interval{5000};

  bool operator==(const cluster_access&) const = default;
};

struct placement {
  std::string runner;
  cluster_access cluster;
  std::uint64_t cpus = 1;
  std::optional<std::uint64_t> memory_mb;

  // As far as they are known.
  std::optional<std::string> slurm_job_id;
  std::optional<std::string> node;
  std::optional<std::string> slurm_ending;  // Such as OUT_OF_MEMORY, if Slurm ended it.
  bool is_being_submitted = false;          // It has its turn, and Slurm has yet to answer.

  bool operator==(const placement&) const = default;
};

}  // namespace bulkhead

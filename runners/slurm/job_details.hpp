#pragma once

/// Slurm's part of a job's record. docs/storage.md describes it.

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace bulkhead::slurm {

inline constexpr milliseconds longest_poll_interval{600'000};

struct installation {
  std::string conf;         // Empty for Slurm's default.
  std::string search_path;  // The PATH of its programs, and of the keeper on a node.

  auto operator<=>(const installation&) const = default;  // NOLINT: a false alarm of clang 14
};

struct job_details {
  installation programs;
  std::vector<std::string> sbatch_options;
  milliseconds poll_interval{5000};
  std::uint64_t cpus = 1;  // 0 if --cpus-per-gpu decides.
  std::optional<std::uint64_t> memory_mb;

  // As far as they are known.
  std::optional<std::string> slurm_job_id;
  std::optional<std::string> node;
  std::optional<std::string> slurm_ending;  // Such as OUT_OF_MEMORY, if Slurm ended it.
};

void to_json(json& fields, const job_details& details);
void from_json(const json& fields, job_details& details);

}  // namespace bulkhead::slurm

#pragma once

/// `[runners]`. docs/scaling.md explains them.

#include <filesystem>
#include <map>

#include "messages/placement.hpp"

namespace bulkhead {

class settings_table;

struct runner_settings {
  cluster_access cluster;
  std::size_t default_cpus = 1;
  std::size_t max_cpus = 65'533;  // Slurm's own limit.
  std::optional<std::size_t> default_memory_mb;
  std::size_t max_memory_mb = std::size_t{1} << 30;

  bool operator==(const runner_settings&) const = default;
};

using runner_list = std::map<std::string, runner_settings>;

runner_list read_runners(settings_table tables);

/// Keeps those that a tenant's `runners` names, if it has that key.
void read_tenant_runners(settings_table& tenant, runner_list& runners);

/// Slurm's programs run outside any sandbox, so they are not looked for where its commands write.
void distrust_programs_in(const std::vector<std::string>& roots, runner_list& runners);

}  // namespace bulkhead

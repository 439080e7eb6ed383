#pragma once

/// A `[runners.NAME]` of Slurm's kind. docs/scaling.md explains it.

#include "config/runner_settings.hpp"
#include "runners/slurm/job_details.hpp"

namespace bulkhead::slurm {

void read_settings(settings_table& table, runner_settings& chosen);

/// Those of a job that asks for nothing.
job_details default_details(const runner_settings& chosen);

/// The most of "cpus" or "memory_mb" that a job may ask for.
std::uint64_t ceiling_of(const std::string& amount, const runner_settings& chosen);

}  // namespace bulkhead::slurm

#include "tools/jobs/placement_request.hpp"

#include <fmt/core.h>

namespace bulkhead {
namespace {

std::optional<std::uint64_t> amount_from(const arguments& given, const char* name,
                                         std::size_t ceiling, const std::string& runner) {
  const std::optional<std::uint64_t> amount = given.integer(name);
  if (amount <= ceiling) return amount;
  throw failure{error_class::invalid_argument,
                fmt::format("`{}` is {}, and the runner {} gives at most {}.", name, *amount,
                            runner, ceiling)};
}

}  // namespace

std::vector<parameter> placement_parameters(const workspace& place) {
  if (place.settings.runners.empty()) return {};
  std::vector<std::string> names{local_runner_name};
  for (const auto& [name, runner] : place.settings.runners) names.push_back(name);
  return {
      {.name = "runner",
       .kind = value_kind::text,
       .description = "Where to run. Default: local. The others are Slurm clusters that have the "
                      "same files, where a job may have to queue.",
       .choices = std::move(names)},
      {.name = "cpus",
       .kind = value_kind::integer,
       .description = "CPUs to reserve on a cluster.",
       .minimum = 1},
      {.name = "memory_mb",
       .kind = value_kind::integer,
       .description = "MiB to reserve on a cluster.",
       .minimum = 1}};
}

std::optional<placement> placement_from(const arguments& given, const workspace& place) {
  const auto name = given.text("runner").value_or(local_runner_name);
  const auto found = place.settings.runners.find(name);
  if (found == place.settings.runners.end()) {
    if (!given.integer("cpus") && !given.integer("memory_mb")) return std::nullopt;
    throw failure{error_class::invalid_argument,
                  "`cpus` and `memory_mb` reserve part of a cluster. Name a `runner` other than "
                  "local, or leave them out."};
  }
  if (given.flag("interactive")) {
    throw failure{
        error_class::invalid_argument,
        fmt::format(
            "The runner {} cannot run an `interactive` job, since job_input does not reach a "
            "cluster's node. Leave out one of the two.",
            name)};
  }
  const auto& runner = found->second;
  const auto memory = amount_from(given, "memory_mb", runner.max_memory_mb, name);
  return placement{
      .runner = name,
      .cluster = runner.cluster,
      .cpus = amount_from(given, "cpus", runner.max_cpus, name).value_or(runner.default_cpus),
      .memory_mb = memory ? memory : runner.default_memory_mb};
}

}  // namespace bulkhead

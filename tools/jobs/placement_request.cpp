#include "tools/jobs/placement_request.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/runner.hpp"

namespace bulkhead {
namespace {

bool has_named(const std::vector<parameter>& parameters, const std::string& name) {
  return std::ranges::find(parameters, name, &parameter::name) != parameters.end();
}

/// Those of every kind that the settings use. Kinds may share one.
std::vector<parameter> runners_parameters(const runner_list& runners) {
  std::vector<parameter> all;
  for (const auto& [name, runner] : runners) {
    for (auto& each : runner.kind->parameters()) {
      if (!has_named(all, each.name)) all.push_back(std::move(each));
    }
  }
  return all;
}

void require_only(const std::vector<parameter>& taken, const std::string& runner,
                  const arguments& given, const runner_list& runners) {
  for (const auto& each : runners_parameters(runners)) {
    if (!given.has(each.name) || has_named(taken, each.name)) continue;
    throw failure{error_class::invalid_argument,
                  fmt::format("The runner {} does not take `{}`. Name a `runner` that does, or "
                              "leave it out.",
                              runner, each.name)};
  }
}

}  // namespace

std::vector<parameter> placement_parameters(const workspace& place) {
  const auto& runners = place.settings.runners;
  if (runners.empty()) return {};
  std::vector<std::string> names{this_machine};
  for (const auto& [name, runner] : runners) names.push_back(name);
  auto parameters = runners_parameters(runners);
  parameters.insert(parameters.begin(),
                    {.name = "runner",
                     .kind = value_kind::text,
                     .description = "Where to run. Default: local. The others are clusters that "
                                    "have the same files, where a job may have to queue.",
                     .choices = std::move(names)});
  return parameters;
}

std::optional<placement> placement_from(const arguments& given, const workspace& place,
                                        bool has_terminal) {
  const auto& runners = place.settings.runners;
  const auto name = given.text("runner").value_or(this_machine);
  if (name == this_machine) {
    require_only({}, name, given, runners);
    return std::nullopt;
  }
  const auto& runner = runners.at(name);
  require_only(runner.kind->parameters(), name, given, runners);
  if (has_terminal) {
    throw failure{error_class::invalid_argument,
                  fmt::format("The runner {} cannot run an `interactive` job, since job_input does "
                              "not reach other machines. Leave out one of the two.",
                              name)};
  }
  return placement{name, runner.folder, runner.kind->details_for(name, runner, given)};
}

}  // namespace bulkhead

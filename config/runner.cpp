#include "config/runner.hpp"

#include <fmt/core.h>

namespace bulkhead {
namespace {

class idle_control final : public job_control {
 public:
  work start() override {
    return [] {};
  }
  work cancel() override {
    return [] {};
  }
  coverage watch(const job_snapshot& /*now*/, attention /*wanted*/) override {
    return coverage::complete;
  }
  void start_before_exit(const job_snapshot& /*now*/) override {}
};

/// Its jobs are left as they are, for a program that has their runner.
class missing_runner final : public runner {
 public:
  void inspect(job_snapshot& now, const os::job_folder& /*folder*/) const override {
    throw std::runtime_error{fmt::format(
        "this Bulkhead was built without the kind of runner that {} is. Use one that has it",
        now.job.placement ? now.job.placement->runner : this_machine)};
  }

  std::unique_ptr<job_control> control(const job& /*record*/,
                                       job_control::context /*with*/) override {
    return std::make_unique<idle_control>();
  }
};

remote_runner* maker_of(const placement& place, const runner_set& runners) {
  for (const auto& [kind, each] : runners.remote) {
    if (each->recognises(place.details)) return each.get();
  }
  return nullptr;
}

}  // namespace

runner& runner_set::of(const job& record) const {
  static missing_runner missing;
  runner* found = record.placement ? maker_of(*record.placement, *this) : local.get();
  return found != nullptr ? *found : missing;
}

void runner_set::finish() const {
  if (local) local->finish();
  for (const auto& [kind, each] : remote) each->finish();
}

void describe_placement(job& record, const runner_set& runners) {
  if (!record.placement) return;
  auto& place = *record.placement;
  if (const auto* maker = maker_of(place, runners)) place.shown = maker->view_of(place.details);
}

}  // namespace bulkhead

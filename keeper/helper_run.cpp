#include "keeper/helper_run.hpp"

#include "base/random_id.hpp"

namespace bulkhead::os {

attached_report run_helper(const keeper_program& keeper, launch spec, std::size_t capture_bytes,
                           const std::stop_token& stop) {
  // The folder cannot be made, so nothing is logged. Its name marks the program's processes.
  attached_command running{keeper,
                           {.folder = "/dev/null/" + new_job_id(),
                            .launch = std::move(spec),
                            .capture_bytes = capture_bytes}};
  auto report = std::get<attached_report>(running.wait(stop));
  running.finish();
  return report;
}

}  // namespace bulkhead::os

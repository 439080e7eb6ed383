#include "cli/doctor/runner_checks.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/common/startup.hpp"
#include "cli/common/terminal.hpp"
#include "os/slurm/client.hpp"

namespace bulkhead::cli {
namespace {

void require_writable(std::filesystem::path folder) {
  while (!exists(folder)) folder = folder.parent_path();  // The first job makes it.
  os::checked(::access((folder / ".").c_str(), W_OK), "cannot write to " + folder.string());
}

}  // namespace

check_outcome check_runners(const settings& resolved) {
  const os::keeper_program keeper{installed_keeper()};
  std::vector<std::string> findings;
  for (const auto& [name, runner] : resolved.runners) {
    try {
      require_writable(runner.cluster.folder);
      const os::slurm::client slurm{keeper, runner.cluster.slurm};
      const auto jobs = slurm.list();
      slurm.rehearse(runner.cluster.sbatch_options);
      findings.push_back(fmt::format("{} answers and remembers {}; its nodes must have {}", name,
                                     counted(jobs.size(), "job"), runner.cluster.folder));
    } catch (const std::runtime_error& error) {
      return {check_status::fail, fmt::format("runners.{}: {}", name, error.what())};
    }
  }
  return passed(fmt::to_string(fmt::join(findings, ". ")));
}

}  // namespace bulkhead::cli

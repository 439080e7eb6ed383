#include "app/keeper_checks.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "app/startup.hpp"
#include "app/temporary_folder.hpp"
#include "base/random_id.hpp"
#include "config/environment.hpp"
#include "config/folders.hpp"
#include "keeper/client.hpp"

namespace bulkhead::cli {
namespace {

/// Returns how long it took. Throws with the cause if it did not run.
milliseconds run_a_command(const settings& chosen, const std::optional<confinement>& cell) {
  const os::keeper_program keeper{installed_keeper()};
  const auto start = steady_clock::now();
  // A command that prints nothing never has its folder made.
  os::attached_command command{
      keeper,
      {.folder = chosen.state_dir / "jobs" / os::new_job_id(),
       .launch = {.command = "exit 7",
                  .cwd = chosen.roots.front(),
                  .env = command_environment{cell ? chosen : settings{}, environ}.with({}),
                  .timeout = chosen.shell.default_timeout,
                  .max_log_bytes = kib,
                  .sandbox = cell},
       .capture_bytes = mib}};
  const auto exit = command.wait({}).exit.value();
  if (exit.exit_code == 7) return elapsed_since(start);
  throw std::runtime_error{fmt::format(
      "{} could not run `exit 7` with bash: {}", installed_keeper(),
      exit.error.empty() ? "it timed out or ended otherwise; see $BASH_ENV" : exit.error)};
}

}  // namespace

check_outcome check_keeper(const settings& chosen) {
  const auto time = run_a_command(chosen, std::nullopt);
  return passed(fmt::format("{} ran a command in {}", installed_keeper(), readable(time)));
}

check_outcome check_sandbox(const settings& chosen) {
  const temporary_folder folder{system_temporary_folder()};
  const auto time = run_a_command(chosen, confinement_for(chosen, folder.path()));
  if (::geteuid() == 0) {
    return warning(
        "it works, but as root: commands can read root's files in the system folders, and leave "
        "set-user-id programs in the roots. Set `user`");
  }
  return passed(fmt::format("ran a command {} network in {}",
                            chosen.sandbox.network ? "with" : "without", readable(time)));
}

}  // namespace bulkhead::cli

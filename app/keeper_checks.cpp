#include "app/keeper_checks.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "app/startup.hpp"
#include "app/temporary_folder.hpp"
#include "config/environment.hpp"
#include "config/folders.hpp"
#include "keeper/client.hpp"
#include "keeper/helper_run.hpp"

namespace bulkhead::cli {
namespace {

/// Returns how long it took. Throws with the cause if it did not run.
milliseconds run_a_command(const os::keeper_program& keeper, const settings& chosen,
                           const std::optional<confinement>& cell) {
  const auto start = steady_clock::now();
  const launch spec{.command = "exit 7",
                    .cwd = chosen.roots.front(),
                    .env = command_environment{cell ? chosen : settings{}, environ}.with({}),
                    .timeout = chosen.shell.default_timeout,
                    .max_log_bytes = kib,
                    .sandbox = cell};
  const auto exit = os::run_helper(keeper, spec, mib, {}).exit.value();
  if (exit.exit_code == 7) return elapsed_since(start);
  throw std::runtime_error{fmt::format(
      "{} could not run `exit 7` with bash: {}", installed_keeper(),
      exit.error.empty() ? "it timed out or ended otherwise; see $BASH_ENV" : exit.error)};
}

}  // namespace

check_outcome check_keeper(const settings& chosen) {
  const auto time = run_a_command(os::keeper_program{installed_keeper()}, chosen, std::nullopt);
  return passed(fmt::format("{} ran a command in {}", installed_keeper(), readable(time)));
}

check_outcome check_sandbox(const settings& chosen) {
  const temporary_folder folder{system_temporary_folder()};
  const auto cell = confinement_for(chosen, folder.path()).value();
  const os::keeper_program keeper{installed_keeper()};
  const auto [kind, why_landlock] = keeper.try_sandbox(cell);
  const auto time = run_a_command(keeper, chosen, cell);
  auto found = fmt::format("{}, {}; ran a command in {}", name_of(kind),
                           summary_of(chosen.sandbox.network), readable(time));
  if (kind == sandbox_kind::landlock)
    found += ". Commands have $TMPDIR in place of /tmp and can list your processes, because " +
             why_landlock;
  return passed(found);
}

std::optional<std::string> sandbox_notice(const settings& chosen) {
  if (!chosen.tunnel || !chosen.profile.runs_commands || chosen.sandbox.is_stated)
    return std::nullopt;
  return "the service's commands run in the sandbox, where they write only in the roots and cannot "
         "use sudo, systemctl or Docker. If it administers this machine, set `enabled = false` "
         "under "
         "[sandbox]; otherwise set `enabled = true`";
}

}  // namespace bulkhead::cli

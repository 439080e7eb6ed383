#include "keeper/program/shell.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <system_error>

#include "base/secret_mask.hpp"

namespace bulkhead::os {
namespace {

/// Runs what is on that descriptor, up to a NUL, as `-c` would have, and leaves it closed.
std::string run_from_descriptor(std::size_t number) {
  const auto fd = std::to_string(number);
  return "IFS= read -r -d '' -u " + fd + " BASH_EXECUTION_STRING; exec " + fd +
         R"(<&-; eval -- "$BASH_EXECUTION_STRING")";
}

/// An argument has a limit, and every user of the machine can read it.
bool can_be_argument(const launch& spec) {
  return spec.command.size() <= max_exec_string_bytes &&
         secret_mask{spec.secrets}.find(spec.command).empty();
}

}  // namespace

std::variant<pid_t, command_exit> start_shell(const launch& spec, spawn_request surroundings) {
  std::variant<pid_t, command_exit> outcome;
  auto failed_as = ending::no_such_cwd;
  try {
    checked(::chdir(spec.cwd.c_str()), "cannot enter " + spec.cwd);
    failed_as = ending::spawn_failed;
    const auto script = can_be_argument(spec) ? descriptor{} : memory_file(spec.command + '\0');
    if (script) surroundings.descriptors.push_back(script.get());
    // Without --norc, bash reads ~/.bashrc whenever the server was started over ssh.
    surroundings.argv = {
        "bash", "--norc", "-c", "--",
        script ? run_from_descriptor(surroundings.descriptors.size() - 1) : spec.command};
    if (!spec.argv.empty()) surroundings.argv = spec.argv;
    surroundings.program = spec.argv.empty() ? spec.shell : spec.argv.front();
    surroundings.env = spec.env;
    outcome = spawn(surroundings);
  } catch (const std::system_error& error) {
    outcome =
        command_exit{.ending = failed_as, .error = error.what(), .ended_at = wall_clock_now()};
  }
  checked(::chdir("/"), "/");  // A keeper must not be what keeps a disk from being unmounted.
  return outcome;
}

command_exit exit_of(int status, const rusage& usage) {
  command_exit exit{.ended_at = wall_clock_now(),
                    .peak_memory_bytes = static_cast<std::uint64_t>(usage.ru_maxrss) * 1024};
  if (WIFEXITED(status)) exit.exit_code = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) exit.signal = WTERMSIG(status);
  return exit;
}

}  // namespace bulkhead::os

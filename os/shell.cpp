#include "os/shell.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <system_error>

namespace bulkhead::os {

std::variant<pid_t, command_exit> start_shell(const launch& spec, spawn_request surroundings) {
  std::variant<pid_t, command_exit> outcome;
  auto failed_as = ending::no_such_cwd;
  try {
    checked(::chdir(spec.cwd.c_str()), "cannot enter " + spec.cwd);
    failed_as = ending::spawn_failed;
    // Without --norc, bash reads ~/.bashrc whenever the server was started over ssh.
    surroundings.argv = {"bash", "--norc", "-c", "--", spec.command};
    if (!spec.argv.empty()) surroundings.argv = spec.argv;
    surroundings.program = surroundings.argv.front();
    surroundings.env = spec.env;
    outcome = spawn(surroundings);
  } catch (const std::system_error& error) {
    outcome =
        command_exit{.ending = failed_as, .error = error.what(), .ended_at = wall_clock_now()};
  }
  checked(::chdir("/"), "/");  // A keeper must not be what keeps a disk from being unmounted.
  return outcome;
}

command_exit exit_of(int status) {
  command_exit exit{.ended_at = wall_clock_now()};
  if (WIFEXITED(status)) exit.exit_code = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) exit.signal = WTERMSIG(status);
  return exit;
}

}  // namespace bulkhead::os

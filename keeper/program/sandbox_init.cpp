#include "keeper/program/sandbox_init.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "keeper/program/shell.hpp"
#include "sandbox/aliases.hpp"
#include "sandbox/bubblewrap.hpp"
#include "sandbox/keyrings.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {
namespace {

static_assert(bubblewrap::channel_fd == keeper_socket_fd &&
              bubblewrap::program_fd == keeper_program_fd);

/// Bubblewrap goes by paths, and another workspace's command may have swapped one for a link.
void require_true_roots(const confinement& cell, const std::vector<std::string>& identities) {
  for (std::size_t index = 0; const auto& root : mounted_roots(cell)) {
    if (identity_of(root) == identities.at(index++)) continue;
    throw std::runtime_error{root.path + " was replaced as the sandbox was made. Try again."};
  }
}

spawn_request surroundings_for(const launch& spec) {
  if (spec.has_terminal) return {.leads = spawn_request::new_session, .terminal = sandbox_terminal};
  constexpr int first = bubblewrap::first_passed_fd;
  return {.descriptors = {first, first + 1, first + 2}};
}

/// Returns when no process is left, or no keeper.
void supervise(record_channel& keeper, pid_t shell, const descriptor& child_signals) {
  for (;;) {
    while (keeper.take()) {
      ::kill(-1, SIGTERM);
      ::kill(-1, SIGCONT);  // A stopped process acts on TERM only once it runs.
    }
    std::optional<command_exit> exit;
    pid_t child = 0;
    rusage usage{};
    for (int status = 0; (child = ::wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0;) {
      if (child == shell) exit = exit_of(status, usage);
    }
    if (exit) {
      shell = 0;
      keeper.send(to_record(*exit).add("others_run", child == 0));
    }
    if (child < 0) return;

    std::array sources{pollfd{keeper.fd(), POLLIN, 0}, pollfd{child_signals.get(), POLLIN, 0}};
    checked(TEMP_FAILURE_RETRY(::poll(sources.data(), sources.size(), -1)), "poll");
    if (sources[0].revents != 0 && !keeper.fill()) return;
    for (signalfd_siginfo signal{}; ::read(child_signals.get(), &signal, sizeof signal) > 0;) {
    }
  }
}

void run(record_channel& keeper) {
  keeper.send(record{"ready"}.add("pid", ::getpid()));
  const auto request = keeper.receive();
  if (!request) return;
  // The shell has our id. It must not reach this socket, or the program's file, through /proc/1.
  checked(::prctl(PR_SET_DUMPABLE, 0), "prctl");
  deny_keyrings();
  const auto spec = read_launch(*request);
  require_true_roots(spec.sandbox.value(), request->every("identity"));
  update_aliases(*spec.sandbox);
  const auto child_signals = take_over_signals({SIGCHLD});
  const auto surroundings = surroundings_for(spec);
  const auto outcome = start_shell(spec, surroundings);
  for (const int stream : surroundings.descriptors) ::close(stream);
  if (const auto* failed = std::get_if<command_exit>(&outcome)) {
    keeper.send(to_record(*failed));
  } else {
    supervise(keeper, std::get<pid_t>(outcome), child_signals);
  }
}

}  // namespace

void run_as_init() {
  record_channel keeper{descriptor{keeper_socket_fd}};
  try {
    run(keeper);
  } catch (const std::exception& error) {
    keeper.send(to_record(command_exit{
        .ending = ending::spawn_failed, .error = error.what(), .ended_at = wall_clock_now()}));
  }
  ::_exit(0);
}

}  // namespace bulkhead::os

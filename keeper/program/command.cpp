#include "keeper/program/command.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>

#include "keeper/program/shell.hpp"

namespace bulkhead::os {
namespace {

/// How long processes may outlive the shell and not count as left behind: `>(tee log)` does.
constexpr milliseconds drain_time{250};

/// A process of another user, or one stuck in the kernel, can outlast KILL.
constexpr milliseconds kill_patience{500};
constexpr milliseconds longest_kill_interval{60'000};

bool is_due(const std::optional<steady_clock::time_point>& deadline) {
  return deadline && *deadline <= steady_clock::now();
}

}  // namespace

command::command(launch spec, const std::string& marker, const spawn_request& surroundings,
                 sandbox* walls)
    : sandbox_(walls),
      has_terminal_(spec.has_terminal),
      ends_leftovers_(walls != nullptr || spec.ends_leftovers),
      meter_(spec.limits, walls != nullptr ? sandbox::own_processes : 0) {
  spec.env.push_back(marker);
  try {
    start(spec, surroundings);
  } catch (const std::runtime_error& error) {
    exit_ = command_exit{
        .ending = ending::spawn_failed, .error = error.what(), .ended_at = wall_clock_now()};
  }
  gone_ = exit_.has_value();
  if (spec.timeout) time_limit_ = steady_clock::now() + *spec.timeout;
}

void command::start(const launch& spec, const spawn_request& surroundings) {
  const expendable_children first_to_go;
  auto outcome =
      sandbox_ == nullptr ? start_shell(spec, surroundings) : sandbox_->start(spec, surroundings);
  if (auto* failed = std::get_if<command_exit>(&outcome)) {
    exit_ = std::move(*failed);
  } else {
    shell_ = std::get<pid_t>(outcome);
  }
}

void command::stop(ending reason, std::string explanation) {
  reap();
  if (next_kill_ || gone_) return;
  // A shell that has exited keeps its own ending; only what it left behind is being stopped.
  if (!shell_has_exited_) gathered_ = {.ending = reason, .error = std::move(explanation)};
  if (has_terminal_ && count_processes() > 0) {
    hang_up();
  } else if (sandbox_ != nullptr) {
    sandbox_->terminate();
  } else {
    signal_tree(SIGTERM);
    signal_tree(SIGCONT);  // A stopped process acts on TERM only once it runs.
  }
  kill_after(kill_grace);
}

void command::advance() {
  reap();
  if (is_due(time_limit_)) stop(ending::timed_out);
  if (!gone_ && is_due(meter_.next_sample())) {
    if (const auto found = meter_.sample()) kill_for(*found);
  }
  if (ends_leftovers_ && !gone_ && !exit_ && !next_kill_ && is_due(report_by_)) {
    gathered_.processes_ended = count_processes();
    stop(ending::exited);
  }
  if (!gone_ && is_due(next_kill_)) {
    // Repeated, for what forked while the tree was being listed.
    signal_tree(SIGKILL);
    next_kill_ = steady_clock::now() + kill_interval_;
    kill_interval_ = std::min(kill_interval_ * 2, longest_kill_interval);
  }
  // Nobody need wait while an empty sandbox is taken down.
  const bool is_empty = gone_ || (sandbox_ != nullptr && sandbox_->is_empty());
  if (!exit_ && (is_empty || is_due(report_by_))) {
    exit_ = gathered_;
    if (exit_->ended_at == timestamp{}) exit_->ended_at = wall_clock_now();
    if (!is_empty) exit_->processes_left = count_processes();
  }
}

std::optional<steady_clock::time_point> command::next_deadline() const {
  std::optional<steady_clock::time_point> next;
  for (const auto& deadline :
       {time_limit_, next_kill_, meter_.next_sample(), exit_ ? std::nullopt : report_by_}) {
    if (!gone_ && deadline && (!next || *deadline < *next)) next = deadline;
  }
  return next;
}

void command::reap() {
  while (!gone_) {
    int status = 0;
    rusage usage{};
    const pid_t child = ::wait4(-1, &status, WNOHANG | __WALL, &usage);
    if (child == 0) break;
    gone_ = child < 0;
    if (child == shell_ && sandbox_ == nullptr) note_shell_exit(exit_of(status, usage));
  }
  if (sandbox_ == nullptr) return;
  if (const auto exit = sandbox_->shell_exit(gone_)) note_shell_exit(*exit);
}

void command::note_shell_exit(const command_exit& exit) {
  if (std::exchange(shell_has_exited_, true)) return;
  if (next_kill_) {
    gathered_.exit_code = exit.exit_code;
    gathered_.signal = exit.signal;
    gathered_.ended_at = exit.ended_at;
    return;
  }
  gathered_ = exit;
  time_limit_.reset();  // It is the shell's: what the shell leaves running has none.
  report_by_ = steady_clock::now() + drain_time;
  if (exit.signal != SIGKILL && exit.exit_code != 128 + SIGKILL) return;
  if (const auto found = meter_.blame_for_kill(exit.peak_memory_bytes)) {
    gathered_.limit = found->limit;
    gathered_.error = found->explanation;
  }
}

/// With no grace, since it would go on growing.
void command::kill_for(const breach& found) {
  if (!next_kill_) {
    if (!shell_has_exited_) gathered_.ending = ending::over_limit;
    auto& told = exit_ ? *exit_ : gathered_;
    told.limit = found.limit;
    told.error = (shell_has_exited_ ? "what it left running was killed: " : "") + found.explanation;
  }
  kill_after(milliseconds{0});
}

void command::kill_after(milliseconds grace) {
  time_limit_.reset();
  next_kill_ = steady_clock::now() + grace;
  report_by_ = steady_clock::now() + kill_grace + kill_patience;
}

std::size_t command::count_processes() const {
  const auto all = descendants_of(::getpid()).size();
  return sandbox_ != nullptr ? all - std::min(all, sandbox::own_processes) : all;
}

void command::signal_tree(int signal) const {
  bool group_signalled = false;
  for (const auto& process : descendants_of(::getpid())) {
    if (process.group != shell_) {
      send_signal(process, signal);
    } else if (!std::exchange(group_signalled, true)) {
      // No fork outruns a group signal, and having a member proves that the group is still ours.
      ::kill(-shell_, signal);
    }
  }
}

/// An interactive shell heeds only HUP. A process that handles just one of the two signals is
/// spared the other, which would cut its handler short.
void command::hang_up() const {
  for (const auto& process : descendants_of(::getpid())) {
    const bool is_sandbox =
        sandbox_ != nullptr && (process.pid == shell_ || process.parent == shell_);
    if (is_sandbox) continue;
    if (process.catches(SIGTERM) || !process.catches(SIGHUP)) send_signal(process, SIGTERM);
    if (process.catches(SIGHUP) || !process.catches(SIGTERM)) send_signal(process, SIGHUP);
    send_signal(process, SIGCONT);
  }
}

}  // namespace bulkhead::os

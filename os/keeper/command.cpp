#include "os/keeper/command.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>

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

command::command(const launch& spec, const std::string& marker, spawn_request surroundings) {
  auto failed_as = ending::no_such_cwd;
  try {
    checked(::chdir(spec.cwd.c_str()), "cannot enter " + spec.cwd);
    failed_as = ending::spawn_failed;
    start(spec, marker, std::move(surroundings));
  } catch (const std::system_error& error) {
    gone_ = true;
    exit_ = command_exit{.ending = failed_as, .error = error.what(), .ended_at = wall_clock_now()};
  }
  checked(::chdir("/"), "/");  // A keeper must not be what keeps a disk from being unmounted.
}

void command::start(const launch& spec, const std::string& marker, spawn_request request) {
  request.program = "bash";
  // Without --norc, bash reads ~/.bashrc whenever the server was started over ssh.
  request.argv = {"bash", "--norc", "-c", "--", spec.command};
  request.env = spec.env;
  request.env.push_back(marker);
  shell_ = spawn(request);
  if (spec.timeout) time_limit_ = steady_clock::now() + *spec.timeout;
}

void command::stop(ending reason, std::string explanation) {
  reap();
  if (next_kill_ || gone_) return;
  // A shell that has exited keeps its own ending; only what it left behind is being stopped.
  if (!report_by_) gathered_ = {.ending = reason, .error = std::move(explanation)};
  signal_tree(SIGTERM);
  signal_tree(SIGCONT);  // A stopped process acts on TERM only once it runs.
  time_limit_.reset();
  next_kill_ = steady_clock::now() + kill_grace;
  report_by_ = *next_kill_ + kill_patience;
}

void command::advance() {
  reap();
  if (is_due(time_limit_)) stop(ending::timed_out);
  if (!gone_ && is_due(next_kill_)) {
    // Repeated, for what forked while the tree was being listed.
    signal_tree(SIGKILL);
    next_kill_ = steady_clock::now() + kill_interval_;
    kill_interval_ = std::min(kill_interval_ * 2, longest_kill_interval);
  }
  if (!exit_ && (gone_ || is_due(report_by_))) {
    exit_ = gathered_;
    if (exit_->ended_at == timestamp{}) exit_->ended_at = wall_clock_now();
    if (!gone_) exit_->processes_left = descendants_of(::getpid()).size();
  }
}

std::optional<steady_clock::time_point> command::next_deadline() const {
  std::optional<steady_clock::time_point> next;
  for (const auto& deadline : {time_limit_, next_kill_, exit_ ? std::nullopt : report_by_}) {
    if (!gone_ && deadline && (!next || *deadline < *next)) next = deadline;
  }
  return next;
}

void command::reap() {
  while (!gone_) {
    int status = 0;
    const pid_t child = ::waitpid(-1, &status, WNOHANG | __WALL);
    if (child == 0) return;
    gone_ = child < 0;
    if (child != shell_ || gathered_.ended_at != timestamp{}) continue;
    if (WIFEXITED(status)) gathered_.exit_code = WEXITSTATUS(status);
    if (WIFSIGNALED(status)) gathered_.signal = WTERMSIG(status);
    gathered_.ended_at = wall_clock_now();
    time_limit_.reset();  // It is the shell's: what the shell leaves running has none.
    if (!report_by_) report_by_ = steady_clock::now() + drain_time;
  }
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

}  // namespace bulkhead::os

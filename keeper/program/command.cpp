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

/// The holder watches a tenant's memory and processes.
resource_limits limits_for_meter(const launch& spec) {
  return spec.sandbox && spec.sandbox->share ? resource_limits{.cpu_time = spec.limits.cpu_time}
                                             : spec.limits;
}

bool is_due(const std::optional<steady_clock::time_point>& deadline) {
  return deadline && *deadline <= steady_clock::now();
}

}  // namespace

command::command(launch spec, const std::string& marker, spawn_request surroundings, sandbox* walls,
                 const std::string& terminal)
    : sandbox_(walls),
      has_terminal_(spec.has_terminal),
      ends_leftovers_(spec.ends_leftovers),
      meter_(limits_for_meter(spec), warden()),
      shell_(warden()) {
  spec.env.push_back(marker);
  if (spec.timeout) time_limit_ = steady_clock::now() + *spec.timeout;
  try {
    report_ = shell_report::arrange_for(spec);
    if (report_) surroundings.descriptors.push_back(report_->fd());
    sandbox_ != nullptr ? sandbox_->start(std::move(spec), surroundings, terminal,
                                          marker.substr(marker.find('=') + 1))
                        : start(spec, surroundings);
  } catch (const std::runtime_error& error) {
    exit_ = command_exit{
        .ending = ending::spawn_failed, .error = error.what(), .ended_at = wall_clock_now()};
  }
  gone_ = exit_.has_value();
  meter_.note_start();
}

void command::start(const launch& spec, const spawn_request& surroundings) {
  const expendable_children first_to_go;
  auto outcome = start_shell(spec, surroundings);
  if (auto* failed = std::get_if<command_exit>(&outcome)) {
    exit_ = std::move(*failed);
  } else {
    shell_ = std::get<pid_t>(outcome);
  }
}

void command::stop(ending reason, std::string explanation, int first) {
  reap();
  if (next_kill_ || gone_) return;
  // A shell that has exited keeps its own ending; only what it left behind is being stopped.
  if (!shell_has_exited_) gathered_ = {.ending = reason, .error = std::move(explanation)};
  if (has_terminal_ && first == SIGTERM) {
    hang_up();
  } else {
    signal_descendants(first, warden());
  }
  signal_descendants(SIGCONT);  // A stopped process acts on TERM only once it runs.
  kill_after(kill_grace);
}

void command::pass_on(int signal) {
  auto chosen = descendants_of(::getpid());
  std::erase_if(chosen, [this](const process_entry& process) { return process.pid == warden(); });
  const auto is_deaf = [&](const process_entry& process) {
    // A bash with an EXIT trap catches every signal, even this odd one, only to die of it.
    return !process.catches(signal) ||
           (process.catches(SIGVTALRM) && read_proc(process.pid, "comm") == "bash\n");
  };
  if (signal != SIGCONT && !std::ranges::all_of(chosen, is_deaf)) std::erase_if(chosen, is_deaf);
  for (const auto& process : chosen) send_signal(process, signal);
  passed_signal_ = signal;
}

void command::advance() {
  reap();
  if (is_due(time_limit_)) stop(ending::timed_out);
  if (!gone_ && is_due(meter_.next_sample())) {
    if (const auto found = meter_.sample()) kill_for(*found);
  }
  if (const auto found =
          !gone_ && sandbox_ != nullptr ? sandbox_->allowance().check() : std::nullopt)
    kill_for(*found);
  if (ends_leftovers_ && !gone_ && !exit_ && !next_kill_ && is_due(report_by_)) {
    gathered_.processes_ended = count_processes();
    stop(ending::exited);
  }
  if (!gone_ && is_due(next_kill_)) {
    // Repeated, for what forked while the tree was being listed.
    signal_descendants(SIGKILL, warden());
    if (warden() != 0) ::kill(warden(), SIGCONT);
    next_kill_ = steady_clock::now() + kill_interval_;
    kill_interval_ = std::min(kill_interval_ * 2, longest_kill_interval);
  }
  if (!exit_ && (gone_ || is_due(report_by_))) {
    exit_ = gathered_;
    const auto found = sandbox_ != nullptr ? sandbox_->allowance().conclude(*exit_) : std::nullopt;
    if (found && exit_->ending == ending::exited && !exit_->limit) {
      exit_->limit = found->limit;
      exit_->error = found->explanation;
    }
    if (exit_->ended_at == timestamp{}) exit_->ended_at = wall_clock_now();
    if (!gone_) exit_->processes_left = count_processes();
  }
}

std::optional<steady_clock::time_point> command::next_deadline() const {
  std::optional<steady_clock::time_point> next;
  for (const auto& deadline :
       {time_limit_, next_kill_, meter_.next_sample(), exit_ ? std::nullopt : report_by_,
        sandbox_ != nullptr ? sandbox_->allowance().next_check() : std::nullopt}) {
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
    if (sandbox_ != nullptr) {
      sandbox_->note_reaped(child);
    } else if (child == shell_) {
      note_shell_exit(exit_of(status, usage));
    }
  }
  if (sandbox_ == nullptr) return;
  sandbox_->read_news();
  if (sandbox_->is_sealing()) time_limit_.reset();
  if (const auto& exit = sandbox_->shell_exit()) note_shell_exit(*exit);
  gone_ = gone_ || sandbox_->is_empty();
  // Without the warden's broker, what is left could do no work.
  if (!gone_ && warden() == 0 && !next_kill_) kill_after(milliseconds{0});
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
  if (report_) report_->add_to(gathered_);
  if (exit.signal && exit.signal == passed_signal_) gathered_.ending = ending::cancelled;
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
  const auto all = descendants_of(::getpid());
  return all.size() -
         static_cast<std::size_t>(std::ranges::count(all, warden(), &process_entry::pid));
}

/// An interactive shell heeds only HUP. A process that handles just one of the two signals is
/// spared the other, which would cut its handler short.
void command::hang_up() const {
  for (const auto& process : descendants_of(::getpid())) {
    if (process.pid == warden()) continue;
    if (process.catches(SIGTERM) || !process.catches(SIGHUP)) send_signal(process, SIGTERM);
    if (process.catches(SIGHUP) || !process.catches(SIGTERM)) send_signal(process, SIGHUP);
  }
}

}  // namespace bulkhead::os

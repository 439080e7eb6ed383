#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "keeper/program/meter.hpp"
#include "keeper/program/sandbox.hpp"
#include "keeper/program/shell_report.hpp"
#include "keeper/protocol.hpp"

namespace bulkhead::os {

/// A shell and every process below it, from their start to the death of the last.
///
/// The calling process must be a subreaper with no other child than a sandbox's warden: then a
/// process can leave its group or session, but not the tree.
/// Passive: the owner calls `advance` after SIGCHLD, at `next_deadline` and when the sandbox has
/// news.
class command {
 public:
  /// `surroundings` has the shell's streams, and `terminal` is their name if they are one. `walls`
  /// is null for no sandbox. If it cannot start, `exit` says why.
  command(launch spec, const std::string& marker, spawn_request surroundings, sandbox* walls,
          const std::string& terminal = {});

  /// TERM to the whole tree, or on a terminal a hang-up too. KILL to what remains after the grace.
  /// `first` takes the place of TERM.
  void stop(ending reason, std::string explanation = {}, int first = SIGTERM);

  /// To the processes that handle it, or to all if none does. It goes on unless that ends it.
  void pass_on(int signal);

  /// That time did not count against its limit.
  void postpone(steady_clock::duration time) {
    if (time_limit_) *time_limit_ += time;
  }

  void advance();
  std::optional<steady_clock::time_point> next_deadline() const;

  /// Set once the shell has exited and the others have had their moment to follow.
  const std::optional<command_exit>& exit() const { return exit_; }

  bool is_gone() const { return gone_; }
  /// Or the warden that it runs under.
  pid_t shell() const { return shell_; }

 private:
  void start(const launch& spec, const spawn_request& surroundings);
  pid_t warden() const { return sandbox_ != nullptr ? sandbox_->warden() : 0; }
  void reap();
  void note_shell_exit(const command_exit& exit);
  void kill_for(const breach& found);
  void kill_after(milliseconds grace);
  void hang_up() const;
  std::size_t count_processes() const;

  sandbox* sandbox_;
  bool has_terminal_;
  bool ends_leftovers_;
  meter meter_;
  pid_t shell_ = 0;
  std::optional<shell_report> report_;
  std::optional<int> passed_signal_;
  bool shell_has_exited_ = false;
  bool gone_ = false;
  command_exit gathered_;
  std::optional<command_exit> exit_;
  std::optional<steady_clock::time_point> time_limit_;
  std::optional<steady_clock::time_point> next_kill_;  // Set from the first `stop` on.
  std::optional<steady_clock::time_point> report_by_;  // When to stop waiting for the others.
  milliseconds kill_interval_{10};
};

}  // namespace bulkhead::os

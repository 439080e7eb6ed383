#pragma once

/// Runs one shell in a confinement. docs/security.md says what that stops.
///
///     keeper ── bubblewrap ── init ── shell
///                             └ process 1 of the sandbox: when it ends, the kernel ends the rest
///
/// The command and its environment go to init over a socket, so bubblewrap never sees a secret.
/// Init ends when that socket closes, so nothing outlives a keeper that is killed.

#include <optional>

#include "keeper/protocol.hpp"
#include "sandbox/bubblewrap.hpp"
#include "sandbox/network.hpp"

namespace bulkhead::os {

class sandbox {
 public:
  /// Bubblewrap and init.
  static constexpr std::size_t own_processes = 2;

  /// Moves this process, which must have one thread and no child, into the tenant's network.
  /// Throws `std::runtime_error`, with the cause and the remedy.
  explicit sandbox(const confinement& cell);

  /// Returns bubblewrap's pid, which the caller reaps.
  pid_t start(const launch& spec, const spawn_request& surroundings);

  /// TERM to all that runs inside.
  void terminate() const;

  /// Readable when `shell_exit` may have something new to say.
  int news_fd() const { return init_ ? init_->channel.fd() : -1; }

  /// Empty while the shell runs. `is_gone` says that bubblewrap and all below it have been reaped.
  const std::optional<command_exit>& shell_exit(bool is_gone);

  /// The shell has exited and left nothing.
  bool is_empty() const { return is_empty_; }

 private:
  shared_network network_;
  std::optional<bubblewrap> init_;
  bool has_started_ = false;
  bool is_empty_ = false;
  std::optional<command_exit> shell_exit_;
};

}  // namespace bulkhead::os

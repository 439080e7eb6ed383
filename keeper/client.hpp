#pragma once

/// The server's side of keeper/protocol.hpp. Everything here blocks, and throws `failure`.

#include <sys/socket.h>

#include <list>
#include <mutex>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "keeper/job_folder.hpp"
#include "keeper/protocol.hpp"

namespace bulkhead::os {

/// Has whatever blocks on the channel give up when the call does.
inline auto hang_up_on(const std::stop_token& stop, const record_channel& channel) {
  return std::stop_callback{stop, [&channel] { ::shutdown(channel.fd(), SHUT_RDWR); }};
}

struct started_keeper {
  pid_t session = 0;  // And its process group. The process of that number has forked and gone.
  record_channel channel;
  std::string sandbox;  // The folder of the one that it has standing, if any.
};

/// The keeper executable. It is held open, so a server goes on using the keeper that it was
/// released with after an upgrade has replaced the file. Thread-safe.
class keeper_program {
 public:
  explicit keeper_program(const std::string& path);

  /// Gives a keeper its first message: one that has that sandbox standing, if there is one. If it
  /// was the last spare, another is started meanwhile.
  started_keeper start(const record& request, const std::string& sandbox = {}) const;

  /// Has a keeper wait as a spare, or exit if there are enough.
  void add_spare(started_keeper keeper) const;

  /// Returns once the job has started, under this keeper or under another server's.
  void start_job(const job_folder& folder) const;

  /// Builds it, and leaves it standing for the next command.
  sandbox_report try_sandbox(const confinement& cell) const;

  /// The executable's bytes.
  std::string contents() const;
  /// Those of the gate and the library that are installed beside it, by name.
  std::map<std::string, std::string> companions() const;

 private:
  friend class piped_command;

  started_keeper spawn_keeper(const std::vector<int>& more_descriptors = {}) const;
  void start_spare() const;

  std::string folder_;
  descriptor executable_;
  descriptor null_device_;
  mutable std::mutex spare_mutex_;
  mutable std::list<started_keeper>
      spares_;  // The newest first. Each exits when its channel closes.
};

/// A short command. Destroying it kills its whole tree, unless it was released as a job.
class attached_command {
 public:
  attached_command(const keeper_program& program, const attached_request& request);

  /// Until the command ends, times out or is due to detach. One that `may_ask` also stops the wait
  /// with a host to ask the user about.
  std::variant<attached_report, std::string> wait(const std::stop_token& stop);

  /// After `wait`, if it is not to be kept: its keeper may serve another command.
  void finish();

  /// Has the keeper write a job's folder, for a record to be committed.
  void keep(const std::stop_token& stop);

  /// Lets it outlive this object and the server. Does not block.
  void release() const;
  /// After `keep`, if no record was committed: its folder is to go with it. Does not block.
  void discard() const;

 private:
  record receive(const std::stop_token& stop);

  const keeper_program& program_;
  job_folder folder_;
  started_keeper keeper_;
  bool keeper_is_free_ = false;
};

/// A command that we talk to. Destroying it kills its whole tree.
class piped_command {
 public:
  piped_command(const keeper_program& program, const launch& spec, bool tells_refusals = false);

  /// Readable once the command has ended, or if it `tells_refusals`, has been refused something.
  int report_fd() const { return keeper_.channel.fd(); }
  /// Empty if the keeper was killed.
  std::optional<attached_report> read_report();
  /// In place of that, where it tells refusals: brings the next three up to date, without blocking.
  void read_news();

  std::vector<blocked_access> blocked;
  bool has_ended = false;
  std::optional<attached_report> report;

  descriptor input;  // Neither blocks.
  descriptor output;

 private:
  started_keeper keeper_;
};

}  // namespace bulkhead::os

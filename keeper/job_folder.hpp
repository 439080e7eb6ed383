#pragma once

#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "keeper/job_log.hpp"
#include "keeper/protocol.hpp"

namespace bulkhead::os {

/// The files that a job's keeper shares with every server. docs/storage.md describes them.
class job_folder {
 public:
  explicit job_folder(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }

  /// What every process of the job has in its environment.
  std::string environment_marker() const;

  void create() const;
  /// Durably makes it a link to a new folder, which other machines can reach.
  void create_at(const std::string& shared_path) const;
  bool is_shared() const;
  void remove() const;

  // For servers.

  /// Durably creates the folder, with all that a keeper needs to run the job.
  void prepare(const launch& command) const;

  job_evidence inspect() const;

  /// Ends a job that has not started, so that it never will. False if it is too late.
  bool forestall(const command_exit& exit) const;

  /// For a job on another machine, where no FIFO reaches. A keeper that finds the request starts
  /// nothing.
  void request_cancel() const;
  bool is_cancel_requested() const;

  /// False if no keeper listens.
  bool send_to_keeper(const record& message) const;

  /// Empty if no keeper holds a terminal for the job.
  record_channel connect_to_terminal() const;

  /// Of its terminal, once the job has ended.
  std::optional<record> last_view() const;

  /// Kills what is left of a job whose keeper died.
  void sweep_processes() const;

  // For keepers.

  launch read_launch() const;

  /// Held for as long as the keeper lives.
  struct claim {
    descriptor lock;
    record_channel control;
    descriptor terminal_listener;  // If one was asked for.
  };

  /// Succeeds at most once in a job's life, durably, whoever tries and whatever crashes.
  std::optional<claim> try_claim(const start_marker& marker, bool has_terminal = false) const;

  void note_shell(pid_t shell) const;
  void note_seen(const sandbox_notes& seen) const;
  void note_last_view(const record& view) const;
  void record_exit(const command_exit& exit) const;

 private:
  std::string file(std::string_view name) const;
  std::optional<record> read_record(std::string_view name) const;
  descriptor lock_if_unclaimed() const;
  void mark_claimed(std::string_view marker) const;

  std::string path_;
};

}  // namespace bulkhead::os

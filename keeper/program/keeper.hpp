#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/secret_mask.hpp"
#include "keeper/job_folder.hpp"
#include "keeper/program/command.hpp"
#include "keeper/program/terminal.hpp"
#include "keeper/program/typists.hpp"

namespace bulkhead::os {

/// Leaves in `standing` the sandbox that is wanted, or none.
void prepare_sandbox(std::unique_ptr<sandbox>& standing, const std::optional<confinement>& wanted);

/// Runs one command and answers for it: its output, its time limit, its tree and its exit.
/// One thread, one `poll`. keeper/protocol.hpp shows the conversation with the server.
class keeper {
 public:
  /// `standing` has the sandbox that the last command left, if any, and gets this one's.
  keeper(record_channel& server, job_folder folder, std::unique_ptr<sandbox>& standing,
         std::optional<runner_notes> batch_notes = {});

  /// Both return when the last process is gone and all is recorded.
  void run_job(launch spec);
  /// Gives the server's next request, if that came in place of a hang-up. It is invited only if
  /// `inherited_state` is still `state_at_start`.
  std::optional<record> run_attached(attached_request request, std::string_view state_at_start);

 private:
  enum class role {
    attached,   // A short command: the server waits for the report.
    reported,   // The server is deciding whether to keep it.
    kept,       // Its folder is complete, and the server is committing the record.
    job,        // Independent of any server.
    abandoned,  // The server moved on without keeping it: kill it and leave no trace.
  };

  struct stream {
    descriptor pipe;
    masked_stream mask;
    captured_stream captured;
  };

  void prepare_output(launch& spec);
  descriptor open_stream(std::size_t index);
  spawn_request open_terminal(terminal_size size);
  void supervise();
  bool is_finished() const;
  bool is_free() const;
  void wait_and_read();
  std::size_t read_output(stream& source);
  void keep_output(stream& source, std::string_view bytes);
  void release_trifles();
  void drain_output(int terminal_bytes);
  void start_log();
  void read_signals();
  void read_server();
  void read_control();
  record answer_typist(const record& request);
  record view_of_terminal(row_form form);
  const command_exit& concluded_exit();
  void publish_notes();
  void stop_clock_for_user();
  void report();
  void keep();
  void record_exit();

  record_channel& server_;
  job_folder folder_;
  std::optional<runner_notes> batch_notes_;  // Only on another machine than the server's.
  descriptor signals_;
  descriptor owner_;  // A pidfd, until the owner ends.
  role role_ = role::job;
  timestamp started_at_ = wall_clock_now();
  std::unique_ptr<sandbox>& sandbox_;
  std::optional<command> command_;
  std::optional<job_folder::claim> claim_;
  secret_mask secrets_;
  std::array<stream, 2> streams_;  // A job has only the first: one pipe keeps the order exact.
  std::optional<terminal> terminal_;
  typists typists_;
  std::size_t capture_bytes_ = 0;
  std::uint64_t max_log_bytes_ = 0;
  std::string unlogged_;  // An attached command's output, for as long as it fits the reply.
  std::optional<log_writer> log_;
  captured_stream recent_;  // In a sandbox, where it tells what the command lacked.
  std::optional<command_exit> concluded_;
  sandbox_notes published_;
  std::string asked_host_;
  std::optional<steady_clock::time_point> waiting_for_user_since_;
  std::optional<steady_clock::time_point> detach_at_;
  std::optional<steady_clock::time_point> flush_at_;
  std::optional<steady_clock::time_point> release_at_;
  std::optional<record> next_request_;
  std::string_view state_at_start_;
  bool has_reported_free_ = false;
  bool tells_refusals_ = false;
  bool is_piped_ = false;
  bool exit_recorded_ = false;
};

}  // namespace bulkhead::os

#pragma once

/// What servers and keepers tell each other, in files and over the keeper's socket.
///
/// A job: the server sends `run_job`. The keeper closes the socket once the job has started, or
/// first sends `refused`. From then on they share only the job's folder.
///
/// A short command stays attached, and dies if the socket closes:
///
///     server                 keeper
///     run_attached    ->
///                     <-     question               for each host that waits for the user
///                     <-     report (or refused)    most end here
///     keep            ->                            the keeper writes a job's folder
///                     <-     kept (or refused)      the server commits the job's record
///     release         ->                            now it is a job like any other
///     (or discard)                                  the record was refused: leave no trace
///
/// After a report the server closes the socket or, if the keeper `is_free`, may send it another
/// first message.
///
/// An attached command that `is_piped` reads and writes two pipes of the server's, which the keeper
/// was started with. Only its stderr is in the report.
///
/// Through the FIFO in a job's folder, its keeper takes `cancel` and `signal`. If the job has a
/// terminal, it also takes the requests of keeper/terminal_protocol.hpp.
///
/// A keeper that is sent `try_sandbox` builds one, answers `sandbox` or `refused`, and is then
/// free.

#include <cstdint>
#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "base/output_view.hpp"
#include "base/process.hpp"
#include "base/record_channel.hpp"
#include "messages/job_evidence.hpp"
#include "messages/launch.hpp"

namespace bulkhead::os {

inline constexpr int keeper_socket_fd = 3;
inline constexpr int keeper_program_fd = 4;  // What it was run from.
inline constexpr int piped_input_fd = 5;
inline constexpr int piped_output_fd = 6;

/// A keeper on another machine has no socket. It is run in the job's folder, as
///
///     bulkhead-keeper batch PREFIX,... [NAME=VALUE]...
///
/// Its variables that start with a PREFIX go on to the command. The rest are its marker's `notes`.
inline constexpr std::string_view batch_argument = "batch";

/// From TERM to KILL.
inline constexpr milliseconds kill_grace{2000};

/// Every process of a command inherits this variable, set to the job's id.
inline constexpr std::string_view job_id_variable = "BULKHEAD_JOB_ID";

/// The first and last `limit` bytes of a stream.
struct captured_stream {
  std::string head;
  std::string tail;
  std::uint64_t total_bytes = 0;

  void append(std::string_view bytes, std::size_t limit);
  stream_ends ends() const { return {head, tail, total_bytes}; }
};

struct attached_request {
  std::string folder;  // Created only if the output overflows or the command is kept.
  bulkhead::launch launch;
  std::size_t capture_bytes = 0;
  bool detach_on_timeout = false;
  bool is_piped = false;
  bool tells_refusals = false;  // Before the report, it sends its notes whenever `blocked` changes.
};

struct attached_report {
  std::optional<command_exit> exit;  // Empty if it is still running, to be detached.
  captured_stream out;
  captured_stream err;
  bool keeper_is_free = false;  // Nothing is left of the command, so it can take another.
};

struct sandbox_report {
  sandbox_kind kind;
  std::string why_landlock;  // With the remedy.
};

record to_record(const launch& value);
record to_record(const sandbox_report& value);
record to_record(const sandbox_notes& value);
record to_record(const command_exit& value);
record to_record(const attached_request& value);
record to_record(const attached_report& value);
record to_record(const start_marker& value);
record to_record(const process_identity& value);

record try_sandbox_request(const confinement& cell);

/// A `refused` record. It has `no_room` if the cause is a full disk, which may pass.
record refusal(const std::exception& error);

launch read_launch(const record& fields);
confinement read_confinement(const record& fields);
sandbox_report read_sandbox_report(const record& fields);
sandbox_notes read_notes(const record& fields);
command_exit read_exit(const record& fields);
attached_request read_attached_request(const record& fields);
attached_report read_attached_report(const record& fields);
start_marker read_start_marker(const record& fields);
process_identity read_identity(const record& fields);

}  // namespace bulkhead::os

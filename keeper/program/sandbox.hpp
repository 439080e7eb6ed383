#pragma once

/// A keeper's side of a confinement. docs/security.md says what that stops.
///
///     gate ┄┄ keeper ── warden ── shell
///
/// It stays standing from one command to the next, for as long as its view is current.

#include <optional>

#include "keeper/program/allowance.hpp"
#include "keeper/program/ports.hpp"
#include "keeper/protocol.hpp"
#include "sandbox/blocked_list.hpp"
#include "sandbox/namespaces.hpp"
#include "sandbox/scratch.hpp"

namespace bulkhead::os {

class sandbox {
 public:
  /// This process must be a subreaper with one thread. Throws `std::runtime_error`, with the cause
  /// and the remedy.
  explicit sandbox(confinement cell);
  sandbox(const sandbox&) = delete;
  sandbox& operator=(const sandbox&) = delete;
  ~sandbox();

  /// Whether it can take another command with that confinement.
  bool can_serve(const confinement& cell);

  sandbox_kind kind() const { return view_->kind; }
  /// Why that is not `namespaces`.
  const std::string& why_landlock() const { return why_landlock_; }
  /// In our tree, and not the command's. 0 once it has been reaped.
  pid_t warden() const { return warden_; }
  /// What to open for a terminal that commands can name.
  std::string terminal_source() const;

  void start(launch spec, const spawn_request& surroundings, const std::string& terminal,
             const std::string& job_id);

  /// One of them is readable when `read_news` has work.
  std::vector<pollfd> sources() const;
  void read_news();
  void note_reaped(pid_t child);

  /// Empty while the shell runs.
  const std::optional<command_exit>& shell_exit() const { return run_.shell_exit; }
  /// The command is over, and its exit follows once its change is stored.
  bool is_sealing() const { return run_.is_sealing; }
  /// The shell has exited, and all that it left.
  bool is_empty() const { return run_.is_empty; }

  os::allowance& allowance() { return *allowance_; }

  sandbox_notes notes() const;
  bool waits_for_user() const { return !gate_->awaited_host().empty(); }
  job_ports& ports() { return *ports_; }

  /// For a job on a terminal, whose user waits for each answer.
  void note_output(std::string_view bytes) { blocked_->add_from(bytes, {}, run_.cwd, false); }
  /// Once the shell has exited. `output` is the end of what it printed.
  void conclude(std::string_view output);
  /// If the command has changed anything, so that one record has all that it did.
  void file_with_change(const command_exit& exit, const captured_stream& output) const;

 private:
  struct command_run {
    std::string command;
    std::string cwd;
    std::string change_id;
    std::optional<command_exit> shell_exit;
    std::vector<std::string> unrecorded;
    bool is_sealing = false;
    bool is_empty = false;
  };

  void choose_walls();
  void start_warden();
  void read_warden();
  const shared_namespaces* shared() const { return namespaces_ ? &*namespaces_ : nullptr; }

  const confinement cell_;
  scratch_space scratch_;
  std::optional<view> view_;
  std::optional<shared_namespaces> namespaces_;
  std::string why_landlock_;
  pid_t warden_ = 0;
  record_channel channel_;
  bool is_idle_ = false;
  command_run run_;
  std::optional<blocked_list> blocked_;
  std::optional<gate_link> gate_;
  std::optional<job_ports> ports_;
  std::optional<os::allowance> allowance_;
};

}  // namespace bulkhead::os

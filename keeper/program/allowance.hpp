#pragma once

#include "base/record_channel.hpp"
#include "keeper/protocol.hpp"
#include "sandbox/control_group.hpp"
#include "sandbox/disk_gauge.hpp"
#include "sandbox/process_use.hpp"
#include "sandbox/refused_change.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {

/// Holds one sandbox's commands to what they share with others: the scratch space and, for a
/// tenant, its share of the machine. It also books what a tenant's commands use.
class allowance {
 public:
  /// `holder` is null for walls of Landlock.
  allowance(const confinement& cell, const view& shown, record_channel* holder, pid_t warden);

  /// For the start of a command.
  full_space begin();
  void note_write();
  /// Once the shell has exited: whether it has met the tenant's limit of memory, or filled its
  /// disk.
  std::optional<breach> conclude(const command_exit& exit);
  /// Once no process is left.
  void end();

  /// `read_holder` has work once this is readable.
  int fd() const { return holder_ != nullptr ? holder_->fd() : -1; }
  void read_holder();

  std::optional<steady_clock::time_point> next_check() const { return check_at_; }
  /// Why the command must be killed now, if it must.
  std::optional<breach> check();

  /// A command has used up the priority of the warden's session.
  bool is_slowed() const { return is_slowed_; }

 private:
  std::optional<breach> check_disks();
  void follow_share();
  bool has_file_in_scratch() const;
  breach disk_breach() const;
  void book(std::int64_t ticks, std::uint64_t peak_memory_bytes);

  const confinement& cell_;
  const view& shown_;
  record_channel* holder_;  // Null unless it watches the share.
  const pid_t warden_;
  const tenant_control_group group_;
  const disk_gauge scratch_;
  std::optional<disk_gauge> share_;
  std::int64_t booked_ticks_ = 0;
  bool is_slowed_ = false;

  // Of the command.
  bool is_running_ = false;
  std::uint64_t earlier_kills_ = 0;
  std::optional<breach> found_;
  std::optional<steady_clock::time_point> check_at_;  // From when it has written.
  bool has_written_ = false;                          // Since the last check.
  bool was_scratch_full_ = false;                     // At that check.
  std::uint64_t written_bytes_ = 0;                   // When the share was last found full.
};

}  // namespace bulkhead::os

#pragma once

/// How the holder keeps all of a tenant's commands within its share. Its /proc has just those.
///
///     keeper                holder
///     begun           ->                 with the share
///                     <-    used         the CPU time below its warden, and the tenant's peak
///                     memory
///                     <-    slowed       it has lowered the priority of the warden's session
///                     <-    over_share   the keeper is to kill its command
///     ended           ->
///     share           ->                 from a server, when that has changed

#include <map>
#include <set>

#include "base/record_channel.hpp"
#include "messages/confinement.hpp"
#include "sandbox/process_use.hpp"

namespace bulkhead::os {

class share_watch {
 public:
  /// `kind` is "begun" or "share".
  static record message(const char* kind, const machine_share& share);

  void set_share(const record& message);

  /// `keeper` must stay until `end`.
  void begin(const record_channel& keeper, pid_t warden);
  void end(const record_channel& keeper) { commands_.erase(&keeper); }

  /// For `poll`. It is -1 while no command runs.
  int time_to_sample_ms() const;
  void sample_if_due();

 private:
  struct command {
    pid_t warden;
    std::vector<process_entry> tree;  // Below that.
    std::int64_t ticks = -1;
    std::int64_t reported_ticks = 0;
    bool is_heavy = false;
    std::set<pid_t> slowed_sessions;
  };

  bool survey(steady_clock::duration since_last);
  void judge_processes();
  void judge_memory();
  template <class Measure>
  void stop_largest(Measure measure, const breach& found);
  void slow_heavy_commands();
  void report();

  machine_share share_;
  std::map<const record_channel*, command> commands_;
  steady_clock::time_point sampled_at_;
  steady_clock::time_point reported_at_;
  milliseconds interval_{0};
  std::uint64_t peak_resident_bytes_ = 0;  // When the next was last taken.
  std::uint64_t peak_bytes_ = 0;
  bool has_new_peak_ = false;
};

}  // namespace bulkhead::os

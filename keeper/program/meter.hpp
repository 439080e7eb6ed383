#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/confinement.hpp"
#include "sandbox/process_use.hpp"

namespace bulkhead::os {

/// Holds the processes below this one to their limits, by sampling /proc. The kernel's own limits
/// are for one process, and `RLIMIT_AS` counts the address space that Node and the JVM reserve.
class meter {
 public:
  /// `warden`, unless it is 0, is in the tree without being the command's.
  meter(const resource_limits& limits, pid_t warden);

  /// It is slow to learn how things stand, so that is done while the shell starts.
  void note_start();

  /// Empty if there is no limit to watch.
  std::optional<steady_clock::time_point> next_sample() const { return next_sample_; }
  std::optional<breach> sample();

  /// For a command that has just died of a KILL that we did not send.
  std::optional<breach> blame_for_kill(std::uint64_t peak_memory_bytes) const;

 private:
  std::vector<process_entry> find_tree();
  std::optional<breach> judge(const std::vector<process_entry>& tree) const;

  resource_limits limits_;
  std::size_t own_processes_;
  std::uint64_t earlier_oom_kills_ = 0;
  std::int64_t earlier_ticks_;  // Of the commands that this keeper and warden ran before.
  std::optional<steady_clock::time_point> next_sample_;
  std::vector<std::pair<pid_t, ino_t>> strangers_;  // Sorted. None of them can enter the tree.
};

/// While it lives, the processes that we start become the kernel's first choice when memory runs
/// out.
class expendable_children {
 public:
  expendable_children();
  expendable_children(const expendable_children&) = delete;
  expendable_children& operator=(const expendable_children&) = delete;
  ~expendable_children();

 private:
  descriptor score_;
  std::string own_score_;
};

}  // namespace bulkhead::os

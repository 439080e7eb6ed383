#pragma once

#include "features/host/hosted_tenant.hpp"

namespace bulkhead {

/// A moment after tenants were active, it books their calls and puts the longest idle to sleep.
/// It has no timer while nothing happens. Each loop has one.
class housekeeper {
 public:
  explicit housekeeper(loop_commons& home);
  housekeeper(const housekeeper&) = delete;
  housekeeper& operator=(const housekeeper&) = delete;
  ~housekeeper();

  /// After a change of settings: those that have jobs, and the first few.
  void wake_needed();

  /// Has its running jobs held to its share as that is now.
  void announce_share(const hosted_tenant& tenant);

  void book_calls(hosted_tenant& tenant);

 private:
  void book_all_calls();
  /// The ids of those beyond `max_idle_awake_`.
  std::vector<std::string> longest_idle();
  void plan_bedtime();
  void put_to_sleep(const std::string& id, steady_clock::time_point unless_used_since);
  void wake(hosted_tenant& tenant) const;

  loop_commons& home_;
  host_commons& host_ = home_.host;
  const std::size_t max_idle_awake_;
  std::set<std::string> awake_;
  bool has_freed_memory_ = false;
  os::subscription next_booking_;
  os::subscription bedtime_;
  os::subscription question_;
  os::offloader limiter_{home_.loop.events, host_.limiting_thread};
  os::offloader chores_{home_.loop.events, host_.booking_thread};
};

}  // namespace bulkhead

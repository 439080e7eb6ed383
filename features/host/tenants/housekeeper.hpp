#pragma once

#include "features/host/hosted_tenant.hpp"

namespace bulkhead {

/// A moment after tenants were active, it books their calls and puts the longest idle to sleep.
/// It has no timer while nothing happens.
class housekeeper {
 public:
  /// So many stay awake, however idle they are.
  static constexpr std::size_t max_idle_awake = 128;

  explicit housekeeper(host_commons& host);
  housekeeper(const housekeeper&) = delete;
  housekeeper& operator=(const housekeeper&) = delete;
  ~housekeeper();

  /// After a change of settings: those that have jobs, and the first few.
  void wake_needed();

  /// Has its running jobs held to its share as that is now.
  void announce_share(const hosted_tenant& tenant);

  void book_calls(hosted_tenant& tenant);
  void after_bookings(std::function<void()> then) {
    chores_.run([] {}, [then = std::move(then)](const auto&) { then(); });
  }

 private:
  void book_all_calls();
  /// The ids of those beyond `max_idle_awake`.
  std::vector<std::string> longest_idle();
  void plan_bedtime();
  void put_to_sleep(const std::string& id, steady_clock::time_point unless_used_since);
  void wake(hosted_tenant& tenant) const;

  host_commons& host_;
  std::set<std::string> awake_;
  bool has_freed_memory_ = false;
  os::subscription next_booking_;
  os::subscription bedtime_;
  os::subscription question_;
  os::worker_pool thread_{1};
  os::offloader chores_{host_.actors.loop, thread_};
};

}  // namespace bulkhead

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

  void book_calls(hosted_tenant& tenant);
  /// Its one thread has every booking that was asked for before a task.
  os::offloader& chores() { return chores_; }

 private:
  void do_rounds();
  void wake(hosted_tenant& tenant) const;

  host_commons& host_;
  os::subscription next_rounds_;
  os::subscription question_;
  os::worker_pool thread_{1};
  os::offloader chores_{host_.actors.loop, thread_};
};

}  // namespace bulkhead

#pragma once

#include <memory>

#include "actors/permit.hpp"
#include "actors/session_seat.hpp"
#include "base/rate_limit.hpp"
#include "tools/toolbox.hpp"

namespace bulkhead {

struct actor_counts {
  std::atomic<std::size_t> live = 0;
  std::atomic<std::uint64_t> restarts = 0;
  std::atomic<std::uint64_t> chaos_kills = 0;
};

/// One tenant's actors, as the transports see them. For the loop's thread only.
class tenant_group {
 public:
  tenant_group(workspace given, bool drives_jobs)
      : place(std::move(given)),
        tools(place),
        drives_jobs(drives_jobs && place.settings.profile.runs_commands),
        waiters(place.settings.limits.max_waiters),
        call_rate(place.settings.limits.max_calls_per_second) {}
  tenant_group(const tenant_group&) = delete;
  tenant_group& operator=(const tenant_group&) = delete;

  /// A session actor sits in the seat for as long as the caller holds it.
  virtual std::shared_ptr<session_seat> open_session() = 0;

  /// A call that waits for one of the host's slots counts as waiting.
  virtual call_counts calls() const = 0;

  const workspace place;
  const toolbox tools;
  bool drives_jobs;  // If not, it watches and cancels jobs, but starts and expires none.
  gate waiters;
  rate_limit call_rate;
  actor_counts actors;

 protected:
  ~tenant_group() = default;
};

}  // namespace bulkhead

#pragma once

#include <memory>
#include <optional>

#include "keeper/job_log.hpp"
#include "tools/tool.hpp"

namespace bulkhead::logs {

/// What one call waits for in a log. Used by one thread at a time, which may block.
class watch {
 public:
  struct progress {
    bool is_satisfied = false;
    std::uint64_t seen_bytes = 0;             // Up to here nothing is left to look at.
    std::optional<milliseconds> quiet_after;  // So long without more output would satisfy it too.
  };

  virtual ~watch() = default;

  /// Goes on from where it last stopped. It does little at a time, so that workers are shared.
  virtual progress look(const os::log_reader& log, const job& owner) = 0;

  /// If so, looking at it takes a turn. A single page is too little work to queue for.
  virtual bool searches() const { return true; }

  /// The answer, for whichever reason the wait is over.
  virtual tool_result result(const os::log_reader& log, const job& owner) = 0;
};

struct follow_limits {
  milliseconds wait{};          // For output that has yet to come.
  milliseconds search{};        // For getting through what is there, if that is longer.
  bool follows_effect = false;  // As in `job_wait`.

  milliseconds longest() const { return std::max(wait, search); }
};

/// Goes on when a page of the job's log may be read. On a cluster that takes a turn, so that a
/// folder which hangs keeps only a few threads.
void before_reading(call& self, const job& owner, const std::function<void()>& then);

/// Shows `wanted` the log, and again as it grows, until it is satisfied, the job has settled or
/// time is up.
void follow(call& self, const workspace& place, job owner, std::shared_ptr<watch> wanted,
            follow_limits limits, call::continuation<tool_result> then);

}  // namespace bulkhead::logs

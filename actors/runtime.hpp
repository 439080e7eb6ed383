#pragma once

#include <functional>
#include <memory>

#include "actors/chaos_plan.hpp"
#include "actors/session_seat.hpp"
#include "os/event_log.hpp"
#include "os/event_loop.hpp"
#include "storage/job_store.hpp"
#include "tools/toolbox.hpp"

namespace bulkhead {

/// The actor tree, from its start to the end of its last actor. Nothing outside `actors/` sees CAF.
/// Create and destroy it on the loop's thread. What it is given must outlive it.
class runtime {
 public:
  struct parts {
    os::event_loop& loop;
    os::event_log& log;
    job_store& jobs;
    const workspace& place;
    const toolbox& tools;
    bool drives_jobs = true;  // If not, it watches and cancels jobs, but starts and expires none.
  };

  explicit runtime(const parts& given);
  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;
  ~runtime();

  /// A session actor sits in the seat for as long as the caller holds it.
  std::shared_ptr<session_seat> open_session();

  /// The supervisor ran out of restarts. It has also stopped the loop.
  bool has_failed() const;

  void unleash(chaos_plan plan);

  /// Kills the oldest live actor of that kind. False if there is none.
  bool kill_actor(actor_kind kind);

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace bulkhead

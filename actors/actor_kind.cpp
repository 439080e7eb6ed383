#include "actors/actor_kind.hpp"

namespace bulkhead {

next_step restart_history::after_end(const actor_kind& kind, bool failed,
                                     steady_clock::time_point now) {
  if (kind.when == restart::temporary || (kind.when == restart::transient && !failed))
    return next_step::let_go;
  while (!restarts_.empty() && now - restarts_.front() >= kind.period) restarts_.pop_front();
  if (restarts_.size() >= kind.max_restarts) return next_step::escalate;
  restarts_.push_back(now);
  return next_step::restart;
}

}  // namespace bulkhead

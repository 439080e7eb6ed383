#pragma once

#include <future>

#include "base/event_loop.hpp"

namespace bulkhead::os {

/// Runs `action` on a loop that another thread runs, and gives what it returns or throws. The
/// caller waits, so the action may use the caller's state too. That loop must never wait for it.
template <class Action>
auto visit(event_loop& loop, Action action) {
  if (loop.is_current()) return action();
  using task = std::packaged_task<std::invoke_result_t<Action>()>;
  const auto shared = std::make_shared<task>(std::move(action));
  auto outcome = shared->get_future();
  loop.post([shared] { (*shared)(); });
  return outcome.get();
}

}  // namespace bulkhead::os

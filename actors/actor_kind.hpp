#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <string_view>

#include "base/time.hpp"

namespace bulkhead {

enum class restart {
  permanent,  // Whenever it ends.
  transient,  // If it fails.
  temporary,  // Never.
};

/// A name for the log, and a restart policy. A parent counts all its children of one kind together.
struct actor_kind {
  std::string_view name;
  restart when = restart::temporary;
  std::size_t max_restarts = 0;  // One more within `period`, and its parent fails in turn.
  milliseconds period{10'000};
};

namespace kinds {
inline constexpr actor_kind supervisor{"supervisor"};  // The process exits.
inline constexpr actor_kind store{"store", restart::permanent, 5};
inline constexpr actor_kind tenant{"tenant", restart::permanent, 5};
inline constexpr actor_kind budget{"budget", restart::permanent, 5};
inline constexpr actor_kind session{"session", restart::permanent, 20};
inline constexpr actor_kind call{"call"};  // It may have had its effect.
inline constexpr actor_kind job{"job", restart::transient, 100};

inline constexpr std::array supervised{store, tenant, budget, session, call, job};
}  // namespace kinds

enum class next_step { let_go, restart, escalate };

/// One parent's recent restarts of one kind of child.
class restart_history {
 public:
  next_step after_end(const actor_kind& kind, bool failed, steady_clock::time_point now);

 private:
  std::deque<steady_clock::time_point> restarts_;
};

}  // namespace bulkhead

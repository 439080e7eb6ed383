#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <string_view>

#include "base/time.hpp"

namespace bulkhead {

enum class actor_kind { supervisor, store, tenant, budget, session, call, job, upstream };

enum class restart {
  permanent,  // Whenever it ends.
  transient,  // If it fails.
  temporary,  // Never.
};

struct restart_policy {
  std::string_view name;
  restart when;
  std::size_t max_restarts;  // One more within `period`, and its parent fails in turn.
  milliseconds period;
};

/// In the order of `actor_kind`. A parent counts all its children of one kind together.
inline constexpr std::array<restart_policy, 8> restart_policies{{
    {"supervisor", restart::temporary, 0, {}},  // The process exits.
    {"store", restart::permanent, 5, milliseconds{10'000}},
    {"tenant", restart::permanent, 5, milliseconds{10'000}},
    {"budget", restart::permanent, 5, milliseconds{10'000}},
    {"session", restart::permanent, 20, milliseconds{10'000}},
    {"call", restart::temporary, 0, {}},  // It may have had its effect.
    {"job", restart::transient, 100, milliseconds{10'000}},
    {"upstream", restart::temporary, 0, {}},  // The next call starts another.
}};

constexpr const restart_policy& policy_of(actor_kind kind) {
  return restart_policies.at(static_cast<std::size_t>(kind));
}

enum class verdict { let_go, restart, escalate };

/// One parent's recent restarts of one kind of child.
class restart_history {
 public:
  verdict judge(const restart_policy& policy, bool failed, steady_clock::time_point now);

 private:
  std::deque<steady_clock::time_point> restarts_;
};

}  // namespace bulkhead

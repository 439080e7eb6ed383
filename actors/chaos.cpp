#include "actors/chaos.hpp"

#include "actors/actor_base.hpp"

namespace bulkhead {
namespace {

/// Kills that a busy loop has missed are made up for, unless they are older than this.
constexpr milliseconds longest_arrears{10};

}  // namespace

chaos::chaos(services& shared, chaos_plan plan)
    : shared_(shared), plan_(std::move(plan)), random_(plan_.seed) {
  await_next();
}

void chaos::await_next() {
  const std::chrono::duration<double> interval{1 / plan_.kills_per_second};
  const auto now = steady_clock::now();
  due_ =
      std::max(due_, now - longest_arrears) + std::chrono::ceil<steady_clock::duration>(interval);
  timer_ = shared_.loop.after(std::chrono::ceil<milliseconds>(due_ - now), [this] {
    if (shared_.chaos_kills >= plan_.max_kills) return shared_.log.write("chaos_stop");
    strike();
    await_next();
  });
}

void chaos::strike() {
  const auto candidates = shared_.live_actors(plan_.victims, plan_.tenant);
  if (!candidates.empty()) kill(candidates[random_() % candidates.size()], killed_by_chaos);
}

}  // namespace bulkhead

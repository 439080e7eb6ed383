#include "actors/chaos.hpp"

#include <random>

#include "actors/actor.hpp"

namespace bulkhead {
namespace {

/// Kills that a busy loop has missed are made up for, unless they are older than this.
constexpr milliseconds longest_arrears{10};

class chaos {
 public:
  chaos(chaos_plan plan, services& shared, os::event_loop& loop)
      : plan_(std::move(plan)), shared_(shared), loop_(loop), random_(plan_.seed) {
    await_next();
  }

 private:
  void await_next() {
    const std::chrono::duration<double> interval{1 / plan_.kills_per_second};
    const auto now = steady_clock::now();
    due_ =
        std::max(due_, now - longest_arrears) + std::chrono::ceil<steady_clock::duration>(interval);
    timer_ = loop_.after(std::chrono::ceil<milliseconds>(due_ - now), [this] {
      if (shared_.chaos_kills >= plan_.max_kills) return shared_.log.write("chaos_stop");
      if (const auto victims = victims_of(plan_, shared_); !victims.empty())
        kill(victims[random_() % victims.size()], killed_by_chaos);
      await_next();
    });
  }

  const chaos_plan plan_;
  services& shared_;
  os::event_loop& loop_;
  std::mt19937_64 random_;
  steady_clock::time_point due_ = steady_clock::now();
  os::subscription timer_;
};

}  // namespace

std::vector<caf::actor_addr> victims_of(const chaos_plan& plan, services& shared) {
  std::vector<caf::actor_addr> found;
  shared.census.with([&](const auto& live) {
    for (const auto& [id, each] : live) {
      const bool is_of_tenant =
          !plan.tenant || (each.tenant != nullptr && each.tenant->place.name == plan.tenant);
      if (is_of_tenant && plan.victims.contains(each.kind)) found.push_back(each.box->address());
    }
  });
  return found;
}

os::subscription start_chaos(chaos_plan plan, services& shared, os::event_loop& loop) {
  return std::make_shared<chaos>(std::move(plan), shared, loop);
}

}  // namespace bulkhead

#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "messages/runtime_report.hpp"

namespace bulkhead {

/// What actors publish about themselves, so that a busy or stalled tree can still be looked at.
/// Like the event log, it is for people: no actor decides anything by it.
struct gauges {
  std::atomic<std::size_t> live_actors = 0;
  std::atomic<std::uint64_t> restarts = 0;
  std::atomic<std::uint64_t> chaos_kills = 0;
  std::atomic<std::size_t> slots_taken = 0;
  std::atomic<std::size_t> awaiting_slot = 0;
  std::atomic<std::size_t> awaiting_shared_slot = 0;  // Of those that have taken their tenant's.
  std::atomic<std::size_t> waiters = 0;

  void publish(call_counts slots) {
    slots_taken = slots.running;
    awaiting_slot = slots.waiting;
  }

  call_counts calls() const {
    const std::size_t taken = slots_taken;
    const auto held_up = std::min<std::size_t>(awaiting_shared_slot, taken);
    return {taken - held_up, awaiting_slot + held_up};
  }
};

}  // namespace bulkhead

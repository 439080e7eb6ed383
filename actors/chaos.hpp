#pragma once

#include <random>

#include "actors/chaos_plan.hpp"
#include "actors/shared_state.hpp"

namespace bulkhead {

/// Kills live actors at random, at a steady rate. It stands outside the tree, on the loop.
class chaos {
 public:
  chaos(services& shared, chaos_plan plan);
  chaos(const chaos&) = delete;
  chaos& operator=(const chaos&) = delete;

 private:
  void await_next();
  void strike();

  services& shared_;
  const chaos_plan plan_;
  std::mt19937_64 random_;
  steady_clock::time_point due_ = steady_clock::now();
  os::subscription timer_;
};

}  // namespace bulkhead

#pragma once

#include "config/settings.hpp"

namespace bulkhead::a2a {

/// `[a2a]`, and its keys of `[governance]`.
struct a2a_settings {
  bool is_enabled = false;
  bool asks_for_exposure = false;  // It exposes nothing: the server refuses to run.
  std::size_t max_tasks = 1000;
  std::size_t max_waiting_per_caller = 100;
};

void read_settings(const settings_source& from, settings& chosen);

/// Why the server may not run, if it may not.
std::optional<std::string> closed_because(const settings& chosen);

}  // namespace bulkhead::a2a

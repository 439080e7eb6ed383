#pragma once

/// Reading what is kept. A change that was cut short is sealed by whoever looks at it first.

#include "changes/store/store.hpp"

namespace bulkhead::changes {

struct change_view {
  heading head;
  summary told;
  bool is_open = false;  // Its command still runs, so this is how far it has come.
};

/// Empty if there is no such change, or so far it comes to nothing.
std::optional<change_view> view_of(const store& kept, const std::string& id);
/// With an outcome for every step.
std::optional<journal> journal_of(const store& kept, const std::string& id);

/// With the repositories that its changes reach into.
store whole_store(const change_keeping& keeping);

/// Whether the store has a folder for it. This takes one system call.
bool is_stored(const change_keeping& keeping, const std::string& id);

}  // namespace bulkhead::changes

#pragma once

/// Short calls that failed, were refused something or ran outside the sandbox. They may leave no
/// other record, and the user is to see them without trusting the agent's words.

#include "messages/job.hpp"
#include "storage/state_folder.hpp"

namespace bulkhead {

struct incident {
  std::string command;  // Empty for a file tool.
  std::vector<blocked_access> blocked;
  std::optional<int> exit_code;
  std::optional<int> signal;
  std::string output;
  bool ran_outside = false;
  bool has_change = false;
  std::chrono::sys_time<std::chrono::nanoseconds> at = std::chrono::system_clock::now();
};

/// Only the newest are kept, and a failure to keep one is no error.
void note_incident(const state_folder& state, const std::string& tenant, const incident& noted);

/// Oldest first.
std::vector<incident> noted_incidents(const state_folder& state, const std::string& tenant);

}  // namespace bulkhead

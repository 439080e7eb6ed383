#pragma once

/// What a sandbox has refused short commands, which leave no other record. The user can then allow
/// it without copying it from the agent's words.

#include "messages/job.hpp"
#include "storage/state_folder.hpp"

namespace bulkhead {

struct noted_refusal {
  blocked_access access;
  std::string command;
  timestamp at;
};

/// Only the newest are kept, and a failure to keep one is no error.
void note_refusals(const state_folder& state, const job& command,
                   const std::vector<blocked_access>& blocked);

/// Oldest first.
std::vector<noted_refusal> noted_refusals(const state_folder& state, const std::string& tenant);

}  // namespace bulkhead

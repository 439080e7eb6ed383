#pragma once

/// The user's answers about hosts. The registry has their audit events, and its lock orders the
/// changes. They are kept in the lists of sandbox/network/host_list.hpp.

#include "governance/audit.hpp"
#include "sandbox/network/host_list.hpp"

namespace bulkhead {

/// `root` is the workspace's first, or empty for every workspace.
std::string host_list_path(const state_folder& state, const std::string& root);

/// Completes "Commands may".
std::string deed_of_host(const std::string& pattern);

struct host_answer_given {
  std::string root;
  std::string pattern;
  std::string who;
  std::string why;
};

/// Each replaces what was said of that pattern before. All throw `failure`.
void allow_host(const state_folder& state, const registry& store, const host_answer_given& given);
void refuse_host(const state_folder& state, const registry& store, const host_answer_given& given);
/// There must have been an answer.
void forget_host(const state_folder& state, const registry& store, const host_answer_given& given);

/// Lets the connections that wait for an answer fail.
void leave_unanswered(const state_folder& state, const registry& store,
                      const host_answer_given& given);

}  // namespace bulkhead

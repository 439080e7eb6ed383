#pragma once

/// An operator's leave for one action on one thing, bound to a hash of that thing.

#include "governance/audit.hpp"

namespace bulkhead {

inline constexpr record_kind approval_records{"approval"};

/// Whoever asks for an approval declares its action. Both words are stored.
struct governed_action {
  std::string_view name;
  std::string_view scope;
  std::optional<std::chrono::minutes> longest_life;
  /// The id of what people wrote as its target, where that may be a name.
  std::string (*target_named)(const registry::transaction& view,
                              const std::string& written) = nullptr;
};

struct approval_terms {
  governed_action action;
  std::string target;
  std::string hash;
};

/// A refusal that an approval with these terms would lift.
struct approval_wanted : failure {
  approval_wanted(std::string cause, approval_terms terms)
      : failure(error_class::denied, std::move(cause)), terms(std::move(terms)) {}

  approval_terms terms;
};

/// Each of these returns the approval's record. docs/storage.md lists its fields.
json issue_approval(const registry& store, const approval_terms& terms, const std::string& approver,
                    const std::string& reason, std::optional<timestamp> expires_at);
json revoke_approval(registry::transaction& change, const std::string& id);
/// Throws `approval_wanted` unless it is active and has exactly these terms.
json use_approval(registry::transaction& change, const std::optional<std::string>& id,
                  const approval_terms& terms);

/// The id of an active one with exactly these terms, for where no id can be passed.
std::optional<std::string> find_approval(const registry::transaction& view,
                                         const approval_terms& terms);

/// The command that would issue it. `location` is the flags that name the settings and the state.
std::string issuing_command(const approval_terms& terms, const std::vector<std::string>& location);

/// Oldest first.
std::vector<json> list_approvals(const registry& store);

/// "active", "used", "expired" or "revoked"
std::string_view state_of_approval(const json& record);

}  // namespace bulkhead

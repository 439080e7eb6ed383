#pragma once

/// What an ACP agent may ask for in one workspace. docs/acp.md explains it.

#include <array>

#include "config/settings.hpp"
#include "governance/approvals.hpp"

namespace bulkhead {

/// Its key of `[governance]`.
struct acp_settings {
  bool is_enabled = false;
};

inline constexpr governed_action acp_tool_call{"acp_tool_call", "acp_privileged_event"};
inline constexpr governed_action acp_file_change{"acp_file_change", "acp_privileged_event"};

struct privilege {
  std::string_view name;
  const governed_action* action;  // Null if the policy's word is enough.
};

inline constexpr privilege tool_call{"tool_call", &acp_tool_call};
inline constexpr privilege file_change{"file_change", &acp_file_change};
inline constexpr privilege permission_request{"permission_request", nullptr};
inline constexpr std::array privileges{tool_call, file_change, permission_request};

struct acp_policy {
  std::string workspace;
  std::vector<std::string> roots;
  std::vector<std::string> allowed;   // Names of privileges.
  std::vector<std::string> commands;  // Patterns. With none, any command.

  /// One that allows nothing.
  static acp_policy blank_for(const settings& resolved);

  json fields() const;
  bool allows(const privilege& asked) const;

  /// Of the approvals that make it stand, so that no event needs its own.
  std::vector<approval_terms> standing_terms() const;
};

/// Its commands are in the sandbox by default. The agent itself needs its key and its model's host,
/// so it joins them only if the user says so.
inline bool confines_agent(const settings& chosen) {
  return chosen.sandbox.enabled && chosen.sandbox.is_stated;
}

/// Throws `failure` unless the adapter's switch is on.
void require_acp_enabled(const settings& chosen);

std::optional<acp_policy> find_acp_policy(const registry::transaction& view,
                                          const std::string& workspace);
void set_acp_policy(const registry& store, const acp_policy& policy, const std::string& who,
                    const std::string& reason);

/// Its standing approvals replace any that it had.
void approve_acp_policy(const registry& store, const acp_policy& policy, const std::string& who,
                        const std::string& reason, std::optional<timestamp> expires_at);

struct privileged_event {
  privilege kind;
  std::string payload_hash;
  std::string command;         // Of a `tool_call`, as bash is to read it.
  bool is_shell_code = false;  // The agent wrote that line, and not just its words.
};

/// Decides one adapter's privileged events by the policy and the approvals as they are now.
/// Thread-safe. Refusals throw a `failure` that says how to lift them.
class acp_judge {
 public:
  acp_judge(const registry& store, const settings& resolved, std::vector<std::string> location)
      : store_(store),
        blank_(acp_policy::blank_for(resolved)),
        location_(std::move(location)),
        is_agent_confined_(confines_agent(resolved)) {}

  /// By the policy alone. It only reads.
  void require_allowed(const privileged_event& asked) const {
    policy_allowing(store_.read(), asked);
  }

  /// Also takes an approval, and commits the decision to the audit chain, so it blocks.
  void authorise(const privileged_event& asked) const;

  const std::string& workspace() const { return blank_.workspace; }
  bool is_agent_confined() const { return is_agent_confined_; }

 private:
  acp_policy policy_allowing(const registry::transaction& view,
                             const privileged_event& asked) const;

  const registry& store_;
  acp_policy blank_;
  std::vector<std::string> location_;
  bool is_agent_confined_;
};

}  // namespace bulkhead

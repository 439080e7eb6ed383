#include "features/acp/policy.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/digest.hpp"
#include "config/quoting.hpp"

namespace bulkhead {
namespace {

constexpr record_kind policy_records{"acp_policy"};

bool covers_command(const acp_policy& policy, const privileged_event& asked) {
  // Or `git *` would stand for `git log; anything`.
  const bool may_hold_more =
      asked.is_shell_code && asked.command.find_first_of(";&|<>$`()\n") != std::string::npos;
  return policy.commands.empty() ||
         std::any_of(
             policy.commands.begin(), policy.commands.end(), [&](const std::string& pattern) {
               return pattern == asked.command ||
                      (!may_hold_more && ::fnmatch(pattern.c_str(), asked.command.c_str(), 0) == 0);
             });
}

void revoke_standing(registry::transaction& change, const acp_policy& policy, audit_event& event) {
  for (const auto& terms : policy.standing_terms()) {
    while (const auto id = find_approval(change, terms))
      event.details["revoked"].push_back(revoke_approval(change, *id)["id"]);
  }
}

}  // namespace

acp_policy acp_policy::blank_for(const settings& resolved) {
  return {confines_agent(resolved) ? sandbox_id(resolved.roots.front())
                                   : workspace_tenant(resolved.roots.front()),
          {resolved.roots.begin(), resolved.roots.end()}};
}

json acp_policy::fields() const {
  return {{"workspace", workspace}, {"roots", roots}, {"allow", allowed}, {"commands", commands}};
}

bool acp_policy::allows(const privilege& asked) const {
  return std::count(allowed.begin(), allowed.end(), asked.name) > 0;
}

std::vector<approval_terms> acp_policy::standing_terms() const {
  std::vector<approval_terms> terms;
  for (const auto& each : privileges) {
    if (each.action != nullptr && allows(each))
      terms.push_back({*each.action, workspace, hash_of(fields())});
  }
  return terms;
}

void require_acp_enabled(const settings& chosen) {
  if (chosen.parts.of<acp_settings>().is_enabled) return;
  throw failure{
      error_class::denied,
      "The ACP adapter is off. Set acp_adapter_enabled = true under [governance] in the settings."};
}

std::optional<acp_policy> find_acp_policy(const registry::transaction& view,
                                          const std::string& workspace) {
  const auto fields = view.get(policy_records, workspace);
  if (!fields) return std::nullopt;
  return acp_policy{workspace, fields->at("roots"), fields->at("allow"), fields->at("commands")};
}

void set_acp_policy(const registry& store, const acp_policy& policy, const std::string& who,
                    const std::string& reason) {
  audited(store,
          {who,
           "acp_policy",
           policy.workspace,
           reason,
           {{"policy_hash", hash_of(policy.fields())}, {"allow", policy.allowed}}},
          [&](registry::transaction& change, audit_event& event) {
            // Or going back to an earlier policy would bring its approvals back too.
            if (const auto old = find_acp_policy(change, policy.workspace);
                old && old->fields() != policy.fields())
              revoke_standing(change, *old, event);
            change.put(policy_records, policy.workspace, policy.fields());
          });
}

void approve_acp_policy(const registry& store, const acp_policy& policy, const std::string& who,
                        const std::string& reason, std::optional<timestamp> expires_at) {
  audited(store, {who, "acp_policy_approve", policy.workspace, reason},
          [&](registry::transaction& change, audit_event& event) {
            revoke_standing(change, policy, event);
          });
  for (const auto& terms : policy.standing_terms())
    issue_approval(store, terms, who, reason, expires_at);
}

acp_policy acp_judge::policy_allowing(const registry::transaction& view,
                                      const privileged_event& asked) const {
  const auto refusal = [&](std::string_view cause) {
    std::vector<std::string> words{"bulkhead", "acp", "policy"};
    for (const auto& root : blank_.roots) words.insert(words.end(), {"--root", root});
    if (is_agent_confined_) words.emplace_back("--sandbox");
    words.insert(words.end(), location_.begin(), location_.end());
    return failure{
        error_class::denied,
        fmt::format(
            "Bulkhead refused this {}: {}. The operator can see and set the policy with: {}",
            asked.kind.name, cause, quoting::shell_words(words))};
  };
  auto policy = find_acp_policy(view, blank_.workspace);
  if (!policy) throw refusal("the workspace has no ACP policy");
  if (policy->roots != blank_.roots) throw refusal("the ACP policy is for other roots");
  if (!policy->allows(asked.kind)) throw refusal("the ACP policy does not allow any");
  if (asked.kind.name == tool_call.name && !covers_command(*policy, asked))
    throw refusal(
        "the ACP policy does not list the command. A pattern must match its whole line, any `env` "
        "first, and `*` does not stand for a line with any of ; & | < > $ ` ( )");
  return std::move(*policy);
}

void acp_judge::authorise(const privileged_event& asked) const {
  const json details{{"kind", asked.kind.name}, {"payload_sha256", asked.payload_hash}};
  audited(
      store_, {"agent", "acp_decision", workspace(), {}, details, "allowed"},
      [&](registry::transaction& change, audit_event& event) {
        const auto policy_hash = hash_of(policy_allowing(change, asked).fields());
        event.details["policy_hash"] = policy_hash;
        auto approval = find_approval(change, {*asked.kind.action, workspace(), policy_hash});
        event.why = approval ? "the standing policy" : "an approval of this payload";
        if (!approval) {
          const approval_terms terms{*asked.kind.action, workspace(), asked.payload_hash};
          approval = find_approval(change, terms);
          if (!approval) {
            throw failure{
                error_class::denied,
                fmt::format("Bulkhead refused this {}: it has no approval. Send the same request "
                            "again once the operator has run: {}",
                            asked.kind.name, issuing_command(terms, location_))};
          }
          use_approval(change, approval, terms);
        }
        event.details["approval"] = *approval;
      });
}

}  // namespace bulkhead

#include "features/acp/policy.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>
#include <set>

#include "app/operator_context.hpp"
#include "app/startup.hpp"
#include "app/terminal.hpp"
#include "app/times.hpp"
#include "base/digest.hpp"
#include "base/utf8.hpp"
#include "config/launching.hpp"
#include "features/acp/commands/commands.hpp"

namespace bulkhead::cli {
namespace {

struct policy_options : options {
  std::vector<std::string> allowed;
  std::vector<std::string> commands;
  bool approve = false;
  std::optional<std::string> ttl;
};

/// In a fixed order, so that one policy has one hash.
std::vector<std::string> allowed_by(const std::vector<std::string>& words) {
  std::set<std::string> names;
  for (const auto& word : words) {
    bool is_known = words.size() == 1 && boost::iequals(word, "none");
    for (const auto& each : privileges) {
      if (!boost::iequals(word, each.name) && !boost::iequals(word, "all")) continue;
      names.emplace(each.name);
      is_known = true;
    }
    if (!is_known)
      throw usage_error{
          "--allow takes tool_call, file_change and permission_request, or all, or none; not " +
          in_quotes(word)};
  }
  return {names.begin(), names.end()};
}

acp_policy policy_from(const policy_options& given, const settings& chosen) {
  auto policy = acp_policy::blank_for(chosen);
  policy.allowed = allowed_by(given.allowed);
  const std::set commands(given.commands.begin(), given.commands.end());
  policy.commands = {commands.begin(), commands.end()};
  if (!commands.empty() && !policy.allows(tool_call))
    throw usage_error{"--command needs --allow tool_call"};
  return policy;
}

json report_of(const acp_policy& policy, const registry::transaction& view,
               const policy_options& given) {
  auto fields = policy.fields();
  fields["policy_hash"] = hash_of(policy.fields());
  auto& approvals = fields["approvals"] = json::array();
  for (const auto& terms : policy.standing_terms()) {
    json entry{{"action", terms.action.name},
               {"command", issuing_command(terms, location_flags(given.settings))}};
    if (const auto id = find_approval(view, terms)) {
      entry["approval_id"] = *id;
      if (const auto end =
              get_time<timestamp>(view.get(approval_records, *id).value(), "expires_at_ms"))
        entry["expires_at"] = iso8601(*end);
    }
    approvals.push_back(std::move(entry));
  }
  return fields;
}

std::string text_of(const acp_policy& policy, const json& report) {
  auto text = fmt::format("workspace  {} ({})\nallows     {}\n", policy.workspace,
                          printable(fmt::to_string(fmt::join(policy.roots, ", "))),
                          policy.allowed.empty()
                              ? "nothing. To change that, add: --allow all --approve --reason TEXT"
                              : fmt::to_string(fmt::join(policy.allowed, ", ")));
  for (const auto& pattern : policy.commands)
    text += fmt::format("command    {}\n", printable(pattern));
  for (const auto& each : report["approvals"]) {
    const std::string action = each["action"];
    text +=
        each.contains("approval_id")
            ? fmt::format("standing   {} by {}, until {}\n", action,
                          each["approval_id"].get<std::string>(),
                          each.value("expires_at", "it is revoked"))
            : fmt::format(
                  "Each {} needs an approval of its own, unless the policy has this one:\n  {}\n",
                  action, each["command"].get<std::string>());
  }
  return text;
}

int acp_set_policy(const policy_options& given) {
  const auto who = operator_name();
  auto wanted = given.settings;
  wanted.reads_secrets = false;
  const auto chosen = adopt_settings(wanted);
  require_own_state_folder(chosen);
  const registry store{state_folder{chosen.state_dir}};
  const auto blank = acp_policy::blank_for(chosen);

  const auto expires_at = parse_ttl(given.ttl.value_or("30d"), wall_clock_now());
  if (given.approve) required_reason(given);
  if (given.approve || !given.allowed.empty()) require_acp_enabled(chosen);
  if (!given.allowed.empty()) set_acp_policy(store, policy_from(given, chosen), who, given.reason);
  const auto policy = find_acp_policy(store.read(), blank.workspace).value_or(blank);
  if (policy.roots != blank.roots) {
    throw failure{error_class::conflict,
                  fmt::format("These roots have no policy. The workspace's is for other roots: {}. "
                              "--allow replaces it.",
                              printable(fmt::to_string(fmt::join(policy.roots, ", "))))};
  }
  if (given.approve && policy.allowed.empty())
    throw usage_error{"there is no policy to approve: add --allow"};
  if (given.approve) approve_acp_policy(store, policy, who, given.reason, expires_at);

  const auto report = report_of(policy, store.read(), given);
  print_answer(given.json, report, text_of(policy, report));
  return exit_done;
}

}  // namespace

void add_acp_policy(const command& acp) {
  auto& given = acp.new_options<policy_options>();
  acp.add("policy", "Show or set what agents may do in a workspace", given, acp_set_policy)
      .with_workspace("The policy is the one for a confined agent")
      .with_json()
      .option("--allow", "KINDS", &given.allowed,
              "tool_call, file_change, permission_request; or all, or none")
      .with_commas()
      .option("--command", "PATTERN", &given.commands,
              "Only commands like this, as in 'git *'; repeatable")
      .needs("--allow")
      .flag("--approve", &given.approve, "Issue its approvals too, so that no event needs its own")
      .option("--ttl", "SPAN", &given.ttl, "How long they last; 30d by default")
      .needs("--approve")
      .with_reason();
}

}  // namespace bulkhead::cli

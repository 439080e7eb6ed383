#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>

#include "app/operator_context.hpp"
#include "app/terminal.hpp"
#include "app/times.hpp"
#include "base/utf8.hpp"
#include "cli/commands.hpp"

namespace bulkhead::cli {
namespace {

struct approval_options : options {
  std::string action;
  std::string target;
  std::string hash;
  std::optional<std::string> ttl;
  std::string id;
};

const governed_action& action_named(part_list parts, const std::string& name) {
  std::vector<std::string_view> names;
  for (const auto* owner : parts) {
    for (const auto& each : owner->actions) {
      if (boost::iequals(each.name, name)) return each;
      names.push_back(each.name);
    }
  }
  throw usage_error{
      fmt::format("--action is one of {}, not {}", fmt::join(names, ", "), in_quotes(name))};
}

json fields_of(json record) {
  record["state"] = state_of_approval(record);
  record["approval_id"] = record["id"];
  for (const std::string name : {"issued_at", "expires_at", "used_at", "revoked_at"}) {
    if (const auto time = get_time<timestamp>(record, (name + "_ms").c_str()))
      record[name] = iso8601(*time);
    record.erase(name + "_ms");
  }
  return record;
}

int approval_issue(const approval_options& given) {
  approval_terms terms{action_named(given.parts, given.action), given.target,
                       hash_from(given.hash, "--hash")};
  const auto& reason = required_reason(given);
  const auto now = wall_clock_now();
  const auto& longest = terms.action.longest_life;
  const auto expires_at =
      given.ttl ? parse_ttl(*given.ttl, now) : now + longest.value_or(std::chrono::days{1});
  if (longest && (!expires_at || *expires_at > now + *longest))
    throw usage_error{
        fmt::format("--ttl is at most {}m for {}", longest->count(), terms.action.name)};
  const operator_context context{given};
  if (const auto named = terms.action.target_named)
    terms.target = named(context.store.read(), terms.target);
  const auto fields =
      fields_of(issue_approval(context.store, terms, context.who, reason, expires_at));
  print_answer(given.json, fields, fields["id"].get<std::string>() + '\n');
  return exit_done;
}

int approval_list(const approval_options& given) {
  const operator_context context{given};
  auto listed = json::array();
  std::vector<table_row> rows{
      {"ID", "STATE", "ACTION", "TARGET", "HASH", "BY", "EXPIRES", "REASON"}};
  for (const auto& record : list_approvals(context.store)) {
    const auto& fields = listed.emplace_back(fields_of(record));
    const auto text = [&](const char* key) { return printable(fields.value(key, "never")); };
    rows.push_back({text("id"), text("state"), text("action"), text("target"),
                    text("hash").substr(0, 12), text("approver"), text("expires_at"),
                    text("reason")});
  }
  print_answer(given.json, {{"approvals", listed}}, table_or(rows, "No approvals.\n"));
  return exit_done;
}

int approval_revoke(const approval_options& given) {
  const operator_context context{given};
  json revoked;
  auto text = given.id + " is revoked.";
  audited(context.store, {context.who, "approval_revoke", given.id, given.reason},
          [&](registry::transaction& change, audit_event& event) {
            revoked = revoke_approval(change, given.id);
            for (const auto withdraw : hooks_of(given.parts, &part::on_revoke))
              text += withdraw(change, revoked, event);
          });
  print_answer(given.json, fields_of(revoked), text + '\n');
  return exit_done;
}

}  // namespace

void add_approval(const command& top) {
  auto& given = top.new_options<approval_options>();
  const auto approval = top.group("approval", "Issue, list and revoke approvals");
  approval.add("issue", "Print the id of a new approval", given, approval_issue)
      .with_json()
      .option("--action", "ACTION", &given.action, "As the refusal that asks for it says")
      .required()
      .option("--target", "ID", &given.target, "A revision, a workspace or an origin")
      .required()
      .option("--hash", "HASH", &given.hash, "Of the definition, policy, payload or URL")
      .required()
      .option("--ttl", "SPAN", &given.ttl, "How long it may wait to be used; 24h by default")
      .with_reason()
      .required();
  approval.add("list", "List the approvals", given, approval_list).with_json();
  approval.add("revoke", "End an approval, and a policy that it let in", given, approval_revoke)
      .with_json()
      .argument("id", &given.id, "Its id, from the list")
      .required()
      .with_reason();
}

}  // namespace bulkhead::cli

#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>

#include "app/operator_context.hpp"
#include "app/terminal.hpp"
#include "app/times.hpp"
#include "base/utf8.hpp"
#include "cli/commands.hpp"

namespace bulkhead::cli {
namespace {

const governed_action& action_named(const std::string& name) {
  std::vector<std::string_view> names;
  for (const auto& each : governed_actions) {
    if (boost::iequals(each.name, name)) return each;
    names.push_back(each.name);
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

}  // namespace

int approval_issue(const options& given) {
  const auto& flags = given.governed;
  const approval_terms terms{action_named(flags.action), flags.id, hash_from(flags.hash, "--hash")};
  const auto& reason = required_reason(given);
  const auto now = wall_clock_now();
  const auto& longest = terms.action.longest_life;
  const auto expires_at =
      given.ttl ? parse_ttl(*given.ttl, now) : now + longest.value_or(std::chrono::days{1});
  if (longest && (!expires_at || *expires_at > now + *longest))
    throw usage_error{
        fmt::format("--ttl is at most {}m for {}", longest->count(), terms.action.name)};
  const operator_context desk{given};
  const auto fields = fields_of(issue_approval(desk.store, terms, desk.who, reason, expires_at));
  print_answer(given.json, fields, fields["id"].get<std::string>() + '\n');
  return exit_done;
}

int approval_list(const options& given) {
  const operator_context desk{given};
  auto listed = json::array();
  std::vector<table_row> rows{
      {"ID", "STATE", "ACTION", "TARGET", "HASH", "BY", "EXPIRES", "REASON"}};
  for (const auto& record : list_approvals(desk.store)) {
    const auto& fields = listed.emplace_back(fields_of(record));
    const auto text = [&](const char* key) { return printable(fields.value(key, "never")); };
    rows.push_back({text("id"), text("state"), text("action"), text("target"),
                    text("hash").substr(0, 12), text("approver"), text("expires_at"),
                    text("reason")});
  }
  print_answer(given.json, {{"approvals", listed}}, table_or(rows, "No approvals.\n"));
  return exit_done;
}

int approval_revoke(const options& given) {
  const auto& id = given.governed.id;
  const auto fields = fields_of(operator_context{given}.catalog.revoke(id, given.governed.reason));
  auto text = id + " is revoked.";
  if (const auto revision = get_if_present<std::string>(fields, "withdrew_policy_of")) {
    text += fmt::format(" {} no longer has a policy.", *revision);
  } else if (fields.contains("used_at") && fields["action"] == approve_mcp_catalog.name) {
    text += fmt::format(" It had been used: to stop {}, use `bulkhead mcp transition`.",
                        fields["target"].get<std::string>());
  }
  print_answer(given.json, fields, text + '\n');
  return exit_done;
}

}  // namespace bulkhead::cli

#include "governance/approvals.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/random_id.hpp"
#include "base/utf8.hpp"
#include "config/quoting.hpp"

namespace bulkhead {
namespace {

json fields_of(const approval_terms& terms) {
  return {{"action", terms.action.name},
          {"scope", terms.action.scope},
          {"target", terms.target},
          {"hash", terms.hash}};
}

std::optional<std::string> first_mismatch(const json& record, const approval_terms& terms) {
  const auto wanted = fields_of(terms);
  for (const auto& term : wanted.items()) {
    if (record.at(term.key()) != term.value()) return term.key();
  }
  return std::nullopt;
}

std::string no_such(const std::string& id) {
  return fmt::format("There is no approval {}.", in_quotes(id));
}

}  // namespace

json issue_approval(const registry& store, const approval_terms& terms, const std::string& approver,
                    const std::string& reason, std::optional<timestamp> expires_at) {
  const auto id = "apr_" + os::random_token(16);
  auto record = fields_of(terms);
  record.update({{"id", id}, {"approver", approver}, {"reason", reason}});
  set_time(record, "issued_at_ms", wall_clock_now());
  set_time(record, "expires_at_ms", expires_at);
  audited(store, {approver, "approval_issue", id, reason, fields_of(terms)},
          [&](registry::transaction& change, audit_event&) {
            change.put(approval_records, id, record);
          });
  return record;
}

json revoke_approval(registry::transaction& change, const std::string& id) {
  auto record = change.get(approval_records, id);
  if (!record) throw failure{error_class::not_found, no_such(id)};
  if (!record->contains("revoked_at_ms")) set_time(*record, "revoked_at_ms", wall_clock_now());
  change.put(approval_records, id, *record);
  return *record;
}

json use_approval(registry::transaction& change, const std::optional<std::string>& id,
                  const approval_terms& terms) {
  if (!id) throw approval_wanted{"This needs an approval.", terms};
  auto record = change.get(approval_records, *id);
  if (!record) throw approval_wanted{no_such(*id), terms};
  if (const auto state = state_of_approval(*record); state != "active")
    throw approval_wanted{fmt::format("The approval {} is {}.", *id, state), terms};
  if (const auto term = first_mismatch(*record, terms))
    throw approval_wanted{fmt::format("The approval {} is for another {}.", *id, *term), terms};
  set_time(*record, "used_at_ms", wall_clock_now());
  change.put(approval_records, *id, *record);
  return *record;
}

std::optional<std::string> find_approval(const registry::transaction& view,
                                         const approval_terms& terms) {
  std::optional<std::string> id;
  view.scan(approval_records, {}, lmdb::order::ascending, [&](const json& record) {
    if (state_of_approval(record) == "active" && !first_mismatch(record, terms))
      id = record.at("id");
    return !id;
  });
  return id;
}

std::string issuing_command(const approval_terms& terms, const std::vector<std::string>& location) {
  std::vector<std::string> words{
      "bulkhead", "approval",   "issue",  "--action", std::string{terms.action.name},
      "--target", terms.target, "--hash", terms.hash};
  words.insert(words.end(), location.begin(), location.end());
  words.insert(words.end(), {"--reason", "reviewed"});
  return quoting::shell_words(words);
}

std::vector<json> list_approvals(const registry& store) {
  auto records = store.read().all(approval_records);
  std::sort(records.begin(), records.end(), [](const json& a, const json& b) {
    return a.at("issued_at_ms") < b.at("issued_at_ms");
  });
  return records;
}

std::string_view state_of_approval(const json& record) {
  if (record.contains("revoked_at_ms")) return "revoked";
  if (record.contains("used_at_ms")) return "used";
  const auto expires_at = get_time<timestamp>(record, "expires_at_ms");
  return expires_at && *expires_at <= wall_clock_now() ? "expired" : "active";
}

}  // namespace bulkhead

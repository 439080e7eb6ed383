#include "governance/tokens.hpp"

#include <algorithm>
#include <utility>

#include "base/digest.hpp"
#include "base/random_id.hpp"
#include "governance/audit.hpp"

namespace bulkhead {
namespace {

constexpr record_kind token_records{"token"};

json encode(const token_record& record, const std::string& hash) {
  json fields{{"id", record.id}, {"sha256", hash}};
  set_if_present(fields, "tenant", record.tenant);
  set_if_present(fields, "tenant_id", record.tenant_id);
  if (!record.tenant) fields["admin"] = true;
  set_if_present(fields, "name", record.name);
  set_time(fields, "created_at_ms", record.created_at);
  set_time(fields, "expires_at_ms", record.expires_at);
  return fields;
}

token_record decode(const json& fields) {
  return {.id = fields.at("id"),
          .tenant = member(fields, "admin") == true
                        ? std::nullopt
                        : std::optional<std::string>{fields.at("tenant")},
          .name = get_if_present<std::string>(fields, "name"),
          .created_at = get_time<timestamp>(fields, "created_at_ms").value(),
          .expires_at = get_time<timestamp>(fields, "expires_at_ms"),
          .revoked_at = get_time<timestamp>(fields, "revoked_at_ms"),
          .tenant_id = get_if_present<std::string>(fields, "tenant_id")};
}

void describe(audit_event& event, const token_record& token) {
  event.target = token.id;
  event.details = {{"tenant", token.tenant.value_or("(admin)")}};
  if (token.name) event.details["label"] = *token.name;
}

}  // namespace

std::string_view token_record::state() const {
  if (revoked_at) return "revoked";
  return expires_at && *expires_at <= wall_clock_now() ? "expired" : "active";
}

std::string create_token(const registry& store, token_record& record) {
  auto change = store.write();
  auto token = create_token(change, record);
  change.commit();
  return token;
}

std::string create_token(registry::transaction& change, token_record& record) {
  auto token = std::string{token_prefix} + os::random_token(52);
  record.id = "tok_" + os::random_token(12);
  record.created_at = wall_clock_now();
  const auto hash = sha256(token);
  change.put(token_records, hash, encode(record, hash));
  return token;
}

void erase_token(const registry& store, std::string_view token) {
  auto change = store.write();
  change.erase(token_records, sha256(token));
  change.commit();
}

void erase_tokens_for(registry::transaction& change, const std::set<std::string>& tenant_ids) {
  for (const auto& fields : change.all(token_records)) {
    if (tenant_ids.contains(fields.value("tenant_id", "")))
      change.erase(token_records, fields.at("sha256").get<std::string>());
  }
}

std::vector<token_record> list_tokens(const registry& store) {
  std::vector<token_record> records;
  for (const auto& fields : store.read().all(token_records)) records.push_back(decode(fields));
  std::sort(records.begin(), records.end(),
            [](const auto& a, const auto& b) { return a.created_at < b.created_at; });
  return records;
}

json token_record::fields() const {
  json shown{
      {"id", id}, {"admin", !tenant}, {"state", state()}, {"created_at", iso8601(created_at)}};
  set_if_present(shown, "tenant", tenant);
  set_if_present(shown, "name", name);
  if (expires_at) shown["expires_at"] = iso8601(*expires_at);
  if (revoked_at) shown["revoked_at"] = iso8601(*revoked_at);
  return shown;
}

std::string issue_token(const registry& store, const std::string& who, token_record& record) {
  std::string token;
  audited(store, {who, "token_create"}, [&](registry::transaction& change, audit_event& event) {
    token = create_token(change, record);
    describe(event, record);
  });
  return token;
}

token_record revoke_token(const registry& store, const std::string& who, const std::string& id) {
  token_record revoked;
  audited(store, {who, "token_revoke"}, [&](registry::transaction& change, audit_event& event) {
    for (auto& fields : change.all(token_records)) {
      if (fields.at("id") != id && fields.at("sha256") != sha256(id)) continue;
      if (!fields.contains("revoked_at_ms")) set_time(fields, "revoked_at_ms", wall_clock_now());
      change.put(token_records, fields["sha256"].get<std::string>(), fields);
      revoked = decode(fields);
      return describe(event, revoked);
    }
    // What was given may be a token, so it is not repeated.
    throw failure{error_class::not_found,
                  "There is no token with that id. See `bulkhead token list`."};
  });
  return revoked;
}

std::optional<token_record> token_finder::find(std::string_view token) {
  const auto now = store_.read();
  if (std::exchange(snapshot_, now.snapshot()) != now.snapshot()) by_hash_.clear();
  const auto hash = sha256(token);
  if (const auto known = by_hash_.find(hash); known != by_hash_.end()) return known->second;
  const auto fields = now.get(token_records, hash);
  if (!fields) return std::nullopt;
  return by_hash_.emplace(hash, decode(*fields)).first->second;
}

}  // namespace bulkhead

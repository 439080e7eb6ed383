#include "storage/job_tables.hpp"

#include <fmt/core.h>

#include <cstring>

#include "base/failure.hpp"
#include "base/json.hpp"
#include "base/path.hpp"
#include "base/utf8.hpp"
#include "storage/job_codec.hpp"

namespace bulkhead {
namespace {

constexpr std::string_view version_key = "format_version";
constexpr std::string_view sequence_key = "last_sequence";
constexpr std::size_t sequence_digits = 20;

/// At each end of each table, at start-up. Damage elsewhere shows when it is read.
constexpr std::size_t verified_entries = 1000;

std::string index_key(const std::string& tenant, std::string_view group, std::uint64_t number) {
  return fmt::format("{}/{}/{:0{}}", tenant, group, number, sequence_digits);
}

std::vector<std::string> index_keys(const job& record) {
  std::vector keys{index_key(record.tenant, name_of(record.state), record.sequence)};
  const auto by_end = [&](std::string_view group) {
    const auto end = static_cast<std::uint64_t>(record.ended_at.value().time_since_epoch().count());
    return fmt::format("{}/{:0{}}", index_key(record.tenant, group, end), record.sequence,
                       sequence_digits);
  };
  if (record.is_settled()) {
    keys.push_back(by_end(job_group::settled));
    if (record.stored_bytes > 0) keys.push_back(by_end(job_group::logged));
  } else if (record.has_ended()) {
    keys.push_back(index_key(record.tenant, job_group::lingering, record.sequence));
  }
  return keys;
}

void require_our_format(const lmdb::environment& store, std::string_view version) {
  if (version == std::to_string(job_schema::format_version)) return;
  if (version.find_first_not_of("0123456789") != std::string_view::npos) {
    store.report_damage("its format version is no number");
  }
  throw failure{error_class::storage_failed,
                fmt::format("The job store has format version {}, from a newer release; this one "
                            "reads version {}. Upgrade Bulkhead or use another --state-dir. The "
                            "store was left as it is.",
                            printable(version), job_schema::format_version)};
}

std::string idempotency_key(const std::string& tenant, const std::string& key) {
  return tenant + '/' + key;
}

}  // namespace

job_schema::job_schema(const lmdb::environment& store) {
  // Reading needs no lock, so start-up waits for no other server unless the store is new.
  if (!open_tables(store, lmdb::access::read)) open_tables(store, lmdb::access::write);
}

bool job_schema::open_tables(const lmdb::environment& store, lmdb::access mode) {
  lmdb::transaction opening{store, mode};
  const bool verifies = mode == lmdb::access::read;
  if (verifies && opening.verify(lmdb::table::table_names, verified_entries) == 0) return false;
  const auto open = [&](const char* name) {
    const auto table = opening.open(name);
    if (!table) store.report_damage("a table is missing");
    if (verifies) opening.verify(*table, verified_entries);
    return *table;
  };
  meta = open("meta");
  if (const auto version = opening.get(meta, version_key)) {
    require_our_format(store, *version);
  } else if (verifies) {
    store.report_damage("it has no format version");
  } else {
    opening.put(meta, version_key, std::to_string(format_version));
  }
  jobs = open("jobs");
  index = open("index");
  by_key = open("by_key");
  tenants = open("tenants");
  if (verifies) opening.verify(lmdb::table::free_pages, verified_entries);
  opening.commit();
  return true;
}

job_tables::job_tables(const lmdb::environment& store, const job_schema& schema, lmdb::access mode)
    : store_(store), schema_(schema), transaction_(store, mode) {
  // A newer release may have migrated the store since it was opened.
  require_our_format(store, transaction_.get(schema_.meta, version_key).value_or("none"));
}

std::optional<job> job_tables::get(const std::string& id) const {
  const auto bytes = transaction_.get(schema_.jobs, id);
  if (!bytes) return std::nullopt;
  auto decoded = decode_job(*bytes);
  if (decoded && decoded->id == id) return decoded;
  if (decoded || !json::accept(*bytes)) store_.report_damage("a job's record cannot be read");
  throw failure{
      error_class::storage_failed,
      fmt::format("The record of {} is damaged, or from a newer release.", printable(id))};
}

std::optional<job> job_tables::get_by_key(const std::string& tenant, const std::string& key) const {
  const auto id = transaction_.get(schema_.by_key, idempotency_key(tenant, key));
  if (!id) return std::nullopt;
  return get(std::string{*id});
}

std::vector<job_reference> job_tables::select(const std::string& tenant, std::string_view group,
                                              const selection& which) const {
  std::vector<job_reference> selected;
  transaction_.scan(schema_.index, index_key(tenant, group, 0),
                    index_key(tenant, group, which.before_sequence), which.order,
                    [&](std::string_view key, std::string_view id) {
                      if (selected.size() == which.limit) return false;
                      const std::string sequence{key.substr(key.size() - sequence_digits)};
                      selected.push_back({std::stoull(sequence), std::string{id}});
                      return true;
                    });
  return selected;
}

std::size_t job_tables::count(const std::string& tenant, std::string_view group) const {
  return select(tenant, group, {}).size();
}

job_counts job_tables::counts(const std::string& tenant) const {
  return {count(tenant, job_group::running), count(tenant, job_group::queued),
          count(tenant, job_group::lingering)};
}

std::vector<job_reference> job_tables::newest(
    const std::optional<std::string>& tenant,
    const std::function<bool(std::string_view, job_state)>& is_wanted) const {
  std::vector<job_reference> found;
  const auto start = tenant ? *tenant + '/' : "";
  transaction_.scan(schema_.index, start + '\x01', start + '\xff', lmdb::order::ascending,
                    [&](std::string_view key, std::string_view id) {
                      const auto owner = os::take_name(key);
                      const auto state = job_state_named(os::take_name(key));
                      if (state && is_wanted(owner, *state))
                        found.push_back({std::stoull(std::string{key}), std::string{id}});
                      return true;
                    });
  std::ranges::sort(found, std::greater{}, &job_reference::sequence);
  return found;
}

bool job_tables::may_mention(const std::string& id, const std::string& text) const {
  const std::string stored{transaction_.get(schema_.jobs, id).value_or("")};
  const auto quoted = to_line(text);
  return ::strcasestr(stored.c_str(), quoted.substr(1, quoted.size() - 2).c_str()) != nullptr;
}

std::vector<std::string> job_tables::tenants() const {
  std::vector<std::string> ids;
  transaction_.scan(schema_.tenants, "\x01", "\xff", lmdb::order::ascending,
                    [&](std::string_view id, std::string_view /*row*/) {
                      ids.emplace_back(id);
                      return true;
                    });
  return ids;
}

tenant_row job_tables::tenant(const std::string& id) const {
  const auto fields = json::parse(transaction_.get(schema_.tenants, id).value_or("{}"));
  return {fields.value("stored_bytes", std::uint64_t{0}),
          milliseconds{fields.value("retention_ms", std::int64_t{0})}};
}

void job_tables::put_tenant(const std::string& id, const tenant_row& row) {
  transaction_.put(
      schema_.tenants, id,
      to_line({{"stored_bytes", row.stored_bytes}, {"retention_ms", row.retention.count()}}));
}

void job_tables::insert(job& record) {
  const std::string last{transaction_.get(schema_.meta, sequence_key).value_or("0")};
  record.sequence = std::stoull(last) + 1;
  transaction_.put(schema_.meta, sequence_key, std::to_string(record.sequence));
  if (record.idempotency_key) {
    transaction_.put(schema_.by_key, idempotency_key(record.tenant, *record.idempotency_key),
                     record.id);
  }
  put(record);
}

void job_tables::replace(const job& stored, const job& record) {
  unindex(stored);
  put(record);
}

void job_tables::transfer(const job& stored, const job& record) {
  if (const auto& key = stored.idempotency_key) {
    transaction_.erase(schema_.by_key, idempotency_key(stored.tenant, *key));
    if (!get_by_key(record.tenant, *key))
      transaction_.put(schema_.by_key, idempotency_key(record.tenant, *key), record.id);
  }
  replace(stored, record);
}

void job_tables::erase(const job& stored) {
  transaction_.erase(schema_.jobs, stored.id);
  if (stored.idempotency_key) {
    const auto key = idempotency_key(stored.tenant, *stored.idempotency_key);
    if (transaction_.get(schema_.by_key, key) == stored.id) transaction_.erase(schema_.by_key, key);
  }
  unindex(stored);
}

std::size_t job_tables::verify() const {
  constexpr auto all = std::numeric_limits<std::size_t>::max();
  for (const auto table :
       {lmdb::table::free_pages, schema_.index, schema_.by_key, schema_.tenants}) {
    transaction_.verify(table, all);
  }
  const auto count = transaction_.verify(schema_.jobs, all);
  transaction_.scan(schema_.index, "\x01", "\xff", lmdb::order::ascending,
                    [&](std::string_view /*key*/, std::string_view id) {
                      if (!get(std::string{id})) store_.report_damage("an indexed job is missing");
                      return true;
                    });
  return count;
}

void job_tables::touch() {
  transaction_.put(schema_.meta, version_key, std::to_string(job_schema::format_version));
}

void job_tables::unindex(const job& stored) {
  for (const auto& key : index_keys(stored)) transaction_.erase(schema_.index, key);
  count_log(stored, -1);
}

void job_tables::put(const job& record) {
  transaction_.put(schema_.jobs, record.id,
                   encode_job(record, transaction_.get(schema_.jobs, record.id).value_or("{}")));
  for (const auto& key : index_keys(record)) transaction_.put(schema_.index, key, record.id);
  count_log(record, +1);
}

void job_tables::count_log(const job& record, std::int64_t sign) {
  if (!record.is_settled()) return;
  auto row = tenant(record.tenant);
  row.stored_bytes += static_cast<std::uint64_t>(sign) * record.stored_bytes;
  put_tenant(record.tenant, row);
}

}  // namespace bulkhead

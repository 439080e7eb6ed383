#include "governance/audit.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/json_text.hpp"
#include "base/utf8.hpp"
#include "governance/audit_journal.hpp"

namespace bulkhead {
namespace {

constexpr const char* trimming = "audit_trim";

struct link {
  std::uint64_t sequence = 0;
  std::string hash = std::string(64, '0');
};

std::string key_of(std::uint64_t sequence) {
  return fmt::format("{:020}", sequence);
}

/// An event that was tampered with must not stop new ones, so this takes whatever is there.
link link_of(const json& event) {
  const auto& sequence = member(event, "sequence");
  return {sequence.is_number_unsigned() ? sequence.get<std::uint64_t>() : 0,
          text_at(event, "hash")};
}

link end_of(const registry::transaction& view, lmdb::order from) {
  link found;
  view.scan(audit_records, {}, from, [&](const json& event) {
    found = link_of(event);
    return false;
  });
  return found;
}

/// What the first event that is kept must follow.
link anchor_of(const registry::transaction& view) {
  link anchor;
  view.scan(audit_records, {}, lmdb::order::descending, [&](const json& event) {
    const auto& last_deleted = member(member(event, "details"), "last_deleted");
    if (member(event, "what") != trimming || last_deleted.is_null()) return true;
    anchor = link_of(last_deleted);
    return false;
  });
  return anchor;
}

std::optional<std::string> fault_of(json event, const link& before) {
  const auto own = link_of(event);
  event.erase("hash");
  if (hash_of(event) != own.hash) return fmt::format("event {} was edited", before.sequence + 1);
  if (own.sequence != before.sequence + 1)
    return fmt::format("there is a gap: event {} is missing", before.sequence + 1);
  if (member(event, "previous") != before.hash)
    return fmt::format("event {} was replaced: the next does not follow it", before.sequence);
  return std::nullopt;
}

}  // namespace

void append_audit(registry::transaction& change, const audit_event& event) {
  const auto last = end_of(change, lmdb::order::descending);
  const json fields{{"sequence", last.sequence + 1},
                    {"at", iso8601(event.at)},
                    {"who", event.who},
                    {"what", event.what},
                    {"target", abbreviated(event.target, 200)},
                    {"outcome", event.outcome},
                    {"why", abbreviated(event.why, 2000)},
                    {"details", event.details},
                    {"previous", last.hash}};
  auto stored =
      json::parse(to_line(fields));  // As it will be read back, should a text not be UTF-8.
  stored["hash"] = hash_of(stored);
  change.put(audit_records, key_of(last.sequence + 1), stored);
}

void audited(const registry& store, audit_event event,
             const std::function<void(registry::transaction&, audit_event&)>& change) {
  const auto commit = [&](registry::transaction& open) {
    append_audit(open, event);
    open.commit();
  };
  commit_journals(store);
  try {
    auto open = store.write();
    change(open, event);
    commit(open);
  } catch (const failure& refused) {
    if (refused.kind == error_class::storage_failed) throw;
    event.outcome = "denied";
    event.why = refused.message;
    auto open = store.write();
    commit(open);
    throw;
  }
}

std::vector<json> list_audit(const registry& store, std::size_t limit) {
  commit_journals(store);
  std::vector<json> events;
  store.read().scan(audit_records, {}, lmdb::order::descending, [&](json event) {
    events.push_back(std::move(event));
    return events.size() < limit;
  });
  std::reverse(events.begin(), events.end());
  return events;
}

void visit_audit(const registry& store, std::optional<std::uint64_t> before,
                 const std::function<bool(json)>& visit) {
  const auto view = store.read();
  const auto first = std::max<std::uint64_t>(end_of(view, lmdb::order::ascending).sequence, 1);
  for (auto next = std::min(before.value_or(UINT64_MAX),
                            end_of(view, lmdb::order::descending).sequence + 1);
       next > first;) {
    if (auto event = view.get(audit_records, key_of(--next)); event && !visit(std::move(*event)))
      return;
  }
}

chain_check verify_audit(const registry& store, const std::optional<std::string>& known_head) {
  commit_journals(store);
  const auto view = store.read();
  auto last = end_of(view, lmdb::order::ascending).sequence > 1 ? anchor_of(view) : link{};
  bool has_known_head = !known_head || last.hash == known_head;
  chain_check checked;
  view.scan(audit_records, {}, lmdb::order::ascending, [&](const json& event) {
    checked.fault = fault_of(event, last);
    if (checked.fault) return false;
    ++checked.events;
    last = link_of(event);
    has_known_head |= last.hash == known_head;
    return true;
  });
  checked.head = last.hash;
  if (!checked.fault && !has_known_head)
    checked.fault =
        "the expected head is not in the chain: its tail was cut or rewritten, or that event was "
        "trimmed";
  return checked;
}

std::uint64_t trim_audit(const registry& store, audit_event event, std::uint64_t kept) {
  const auto fault = verify_audit(store, {}).fault;
  std::uint64_t deleted = 0;
  event.what = trimming;
  audited(store, std::move(event), [&](registry::transaction& change, audit_event& own) {
    if (fault)
      throw failure{error_class::conflict, fmt::format("Nothing was deleted, since {}.", *fault)};
    const auto first = end_of(change, lmdb::order::ascending).sequence;
    const auto last = end_of(change, lmdb::order::descending).sequence;
    if (last == 0 || last - first < kept) return;
    const auto anchor = link_of(change.get(audit_records, key_of(last - kept)).value());
    own.details["last_deleted"] = {{"sequence", anchor.sequence}, {"hash", anchor.hash}};
    for (auto sequence = first; sequence <= anchor.sequence; ++sequence, ++deleted)
      change.erase(audit_records, key_of(sequence));
  });
  return deleted;
}

}  // namespace bulkhead

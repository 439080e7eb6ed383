#pragma once

/// The audit chain: who did what, when and why, with hashes and never content.

#include <optional>
#include <string>
#include <vector>

#include "storage/registry.hpp"

namespace bulkhead {

inline constexpr record_kind audit_records{"audit"};

struct audit_event {
  std::string who;
  std::string what;
  std::string target;
  std::string why;
  json details = json::object();      // Ids, names and hashes.
  std::string_view outcome = "done";  // Or "denied", or for a call "allowed".
  timestamp at = wall_clock_now();
};

void append_audit(registry::transaction& change, const audit_event& event);

/// Commits what `change` does together with its event, which it may fill in. If it throws a
/// `failure`, only the refusal is committed. Like `list_audit` and `verify_audit`, it first commits
/// the journals.
void audited(const registry& store, audit_event event,
             const std::function<void(registry::transaction&, audit_event&)>& change);

/// The newest, oldest first.
std::vector<json> list_audit(const registry& store, std::size_t limit);

/// From the event before that one back to the first, until `visit` returns false. It leaves the
/// journals alone, so it waits for no writer.
void visit_audit(const registry& store, std::optional<std::uint64_t> before,
                 const std::function<bool(json)>& visit);

struct chain_check {
  std::uint64_t events = 0;  // Those before any fault.
  std::string head;
  std::optional<std::string> fault;
};

/// `known_head` is an earlier head, which must still be in the chain.
chain_check verify_audit(const registry& store, const std::optional<std::string>& known_head);

/// Deletes all but the newest events, at least one, and records where the chain now starts. Returns
/// how many.
std::uint64_t trim_audit(const registry& store, audit_event event, std::uint64_t kept);

}  // namespace bulkhead

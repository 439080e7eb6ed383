#pragma once

#include <span>

#include "config/part_settings.hpp"
#include "config/runner_settings.hpp"
#include "governance/approvals.hpp"

namespace bulkhead {

struct deployment;
struct token_record;

namespace cli {

struct admin_page;
class checklist;
class command;
struct opened_state;
struct server_base;
class smoke_fixture;

/// A way in that has a switch, for `protocols status`.
struct protocol_switch {
  const char* name;
  const char* state_if_open;
  std::optional<std::string> (*closed_because)(const settings& chosen);
};

/// What `doctor` says of an error class or an event that it finds in the log.
struct known_cause {
  const char* kind;
  std::string_view layer;
  bool looks_like_hang;
  std::string_view meaning;
  std::string_view next_step;
};

/// All that a feature or a runner adds to the program. Each sets the members that it needs, and
/// cli/wiring.cpp lists them.
struct part {
  settings_reader reads;
  void (*add_commands)(const command& top) = nullptr;
  void (*add_runner)(runner_set& runners) = nullptr;

  /// In every process that runs actors, before its first tenant is added.
  void (*attach)(server_base& server, const settings& chosen, opened_state& state) = nullptr;
  /// Of the delegates that it attaches, for `--chaos-actors`.
  const char* actor_kind = nullptr;

  /// In doctor's `settings` check, as the chosen user and before the folders are resolved. It fails
  /// that check by throwing.
  void (*doctor_settings)(settings& chosen) = nullptr;
  void (*doctor)(checklist& checks, const settings& resolved) = nullptr;
  std::span<const known_cause> causes;
  void (*smoke)(checklist& checks, smoke_fixture& test) = nullptr;
  /// `chosen` has not had its folders resolved.
  void (*install)(deployment& wanted, const settings& chosen,
                  const settings_flags& flags) = nullptr;

  /// What `approval issue` can approve for it.
  std::span<const governed_action> actions;
  /// Withdraws what an approval let in, in the transaction that revokes it. Returns sentences for
  /// the operator, each after a space.
  std::string (*on_revoke)(registry::transaction& change, json& approval,
                           audit_event& event) = nullptr;
  /// Whether it would let in that token, which it ties to the tenant that has the name now.
  bool (*takes_token)(const settings& chosen, const registry& store, token_record& token) = nullptr;
  /// Of the tenant that has that name now, or had it last.
  std::optional<std::string> (*id_of_tenant)(const registry& store,
                                             const std::string& name) = nullptr;
  /// What it keeps for that tenant in the state folder, to be removed with the tenant.
  std::vector<std::string> (*tenant_paths)(const state_folder& state,
                                           const std::string& tenant_id) = nullptr;
  const protocol_switch* protocol = nullptr;

  /// For a server that has admins to show, and the fields that such a page may ask for.
  const admin_page* page = nullptr;
  json (*summary)(const registry& store, const settings& chosen) = nullptr;
};

using part_list = std::span<const part* const>;

/// That member of each part that has it.
template <class Member>
std::vector<Member> hooks_of(part_list parts, Member part::*member) {
  std::vector<Member> found;
  for (const auto* each : parts) {
    if (each->*member != nullptr) found.push_back(each->*member);
  }
  return found;
}

inline runner_set runners_of(part_list parts) {
  runner_set runners;
  for (const auto add : hooks_of(parts, &part::add_runner)) add(runners);
  return runners;
}

}  // namespace cli
}  // namespace bulkhead

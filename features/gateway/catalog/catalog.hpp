#pragma once

/// The changes that the catalog allows. Each is one audited transaction, and so is each refusal,
/// which is thrown as a `failure`. None runs anything.

#include "features/gateway/catalog/revision.hpp"
#include "governance/approvals.hpp"

namespace bulkhead {

inline constexpr governed_action approve_mcp_catalog{
    "approve_mcp_catalog", "mcp_catalog", {}, revision_named};
inline constexpr governed_action enable_mcp_execution{
    "enable_mcp_execution", "mcp_execution", {}, revision_named};

class catalog {
 public:
  catalog(const registry& store, gateway_settings switches, std::string who)
      : store_(store), switches_(switches), who_(std::move(who)) {}

  /// `reason` may be empty, except for `transition`.
  revision discover(const std::function<manifest()>& read, const std::string& reason) const;
  /// A package that has changed comes back quarantined.
  revision validate(const std::string& id, bool withholds_invalid, const std::string& reason) const;
  revision approve(const std::string& id, const std::optional<std::string>& approval,
                   const std::string& reason) const;
  revision transition(const std::string& id, catalog_state to, const std::string& reason) const;
  revision set_policy(const std::string& id, const upstream_policy& policy,
                      const std::optional<std::string>& approval, const std::string& reason) const;

  /// `observed` is the lists that a running server gave, if those are what was wrong.
  void quarantine(const std::string& id, const finding& found, const json& observed) const;

  void require_enabled() const;

 private:
  using edit = std::function<void(registry::transaction&, revision&, audit_event&)>;
  revision change(const char* what, const std::string& id, const std::string& reason,
                  const edit& apply) const;

  const registry& store_;
  gateway_settings switches_;
  std::string who_;
};

/// A policy goes with the approval that let it in. This is `part::on_revoke`.
std::string withdraw_approved(registry::transaction& open, json& approval, audit_event& event);

/// Deletes the package copies and the sandboxes that no live revision can use.
void remove_unused_files(const registry& store, const state_folder& state);

}  // namespace bulkhead

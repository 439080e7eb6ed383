#pragma once

#include "features/host/tenants/undertaker.hpp"

namespace bulkhead {

/// Who the host serves: the tenants of its settings, and those made on demand whose names are not
/// among them. For the main loop's thread only.
class roster {
 public:
  template <class Value>
  using continuation = std::function<void(or_failure<Value>)>;

  roster(host_commons& host, const host_setup& setup, tenant_loops& loops,
         const std::optional<os::id_range>& ids);
  roster(const roster&) = delete;
  roster& operator=(const roster&) = delete;

  /// Throws `settings_error` if those settings would harm the tenants that were made on demand.
  void require_fit(const settings& resolved) const;
  void reconfigure(const settings& resolved);

  /// False if it is suspended, since it lacks a folder or its template.
  bool is_served(std::string_view name) const;
  /// Null unless it was made on demand.
  const tenant_record* record_of(std::string_view name) const;
  /// The same, but throws a `failure` that says why not.
  const tenant_record& made_named(const std::string& name) const;

  /// These two throw a `failure` for what they can refuse at once. Otherwise they go on once it is
  /// on disk.
  void make(const std::string& name, const tenant_record& wanted,
            continuation<tenant_book::grant> then);
  /// A null in `limits` leaves that one to the template again.
  void change(const std::string& name, const json& limits,
              std::optional<std::optional<timestamp>> expiry, continuation<tenant_record> then);
  /// Of one that was made on demand. It also waits for the tenant's jobs to end.
  void remove(const std::string& name, continuation<tenant_record> then,
              bool only_if_expired = false);

 private:
  tenant_settings settings_for(const tenant_record& record) const;
  void serve_made(const tenant_record& record);
  // These three run on that loop while it is visited, so they may use our state too.
  void serve_listed(tenant_loop& loop, tenant_settings resolved);
  void serve_made(tenant_loop& loop, const tenant_record& record);
  void suspend(tenant_loop& loop, const tenant_identity& who);
  std::weak_ptr<hosted_tenant> retire(const std::string& name);
  void note_made(const tenant_record& record);
  void await_expiry();
  template <class Work, class Value>
  void write(Work work, continuation<Value> then);

  host_commons& host_;
  const host_setup& setup_;
  tenant_loops& loops_;
  const tenant_book book_;
  std::optional<id_pool> ids_;  // The writer's thread takes from it.
  std::map<std::string, tenant_settings> templates_;
  std::string why_no_workspaces_;
  std::set<std::string, std::less<>> listed_;
  std::map<std::string, tenant_record, std::less<>> made_;
  std::set<std::string, std::less<>> suspended_;
  std::set<std::pair<timestamp, std::string>> expiries_;
  os::subscription next_expiry_;
  std::vector<tenant_record> unburied_;  // From the last run.
  undertaker undertaker_{host_, setup_, loops_, book_};
  os::worker_pool thread_{1};
  os::offloader writer_{host_.actors.loop, thread_};
};

}  // namespace bulkhead

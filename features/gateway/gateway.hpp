#pragma once

#include "base/file_watcher.hpp"
#include "base/worker_pool.hpp"
#include "features/gateway/catalog/catalog_view.hpp"
#include "governance/audit_queue.hpp"
#include "tools/tool.hpp"

namespace bulkhead {

/// A call that the catalog allowed when it came.
struct relay_order {
  entry_ptr entry;
  const listed_item* item;  // Null if `params` has the user's `answer` to a question.
  json params;              // With the name that the upstream knows.
  bool is_typed = false;    // The client holds its result to an output schema.
};

using view_ptr = std::shared_ptr<const catalog_view>;

/// What all of a process's upstreams share: the catalog and the audit trail. It touches the
/// registry only when it is asked something. Thread-safe.
class gateway {
 public:
  explicit gateway(const registry& store) : store(store), audit(store) {}

  /// Execution that was off at the start counts as on while the settings file says so.
  catalog_view::audience audience_of(const workspace& place);

  /// As of the last commit of any process, so a change holds from the next call.
  /// Throws `failure`, as do the next two.
  view_ptr catalog();

  std::optional<catalog_view::match> find(const workspace& place, const mcp::item_kind& kind,
                                          std::string_view name);

  /// Empty if the catalog has no such item. Otherwise it takes the arguments, and whatever is
  /// decided is audited.
  std::optional<relay_order> admit(const workspace& place, const std::string& tool_or_method,
                                   json& arguments);

  /// False too if that cannot be told.
  bool may_run(const workspace& place, const catalog_entry& entry);

  /// Throws unless the order may still go ahead.
  void require_current(const workspace& place, const relay_order& order);

  /// The callback means "look again".
  [[nodiscard]] os::subscription on_change(os::event_loop& loop, os::file_watcher& watcher,
                                           std::function<void()> callback);

  const registry& store;
  audit_queue audit;
  os::worker_pool link_threads{4096};  // Mostly one for each open HTTP request.

 private:
  [[noreturn]] void deny(const workspace& place, const catalog_view::match& found);

  bool is_switched_on_in(const std::filesystem::path& file);

  std::mutex switch_mutex_;
  std::string switch_stamp_;  // Of the settings file, when it was last read.
  bool is_switched_on_ = false;
  std::mutex view_mutex_;
  view_ptr view_ = std::make_shared<catalog_view>();
};

}  // namespace bulkhead

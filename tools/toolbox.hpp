#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/provider.hpp"

namespace bulkhead {

/// Tools that a workspace offers in place of all others.
struct tool_set {
  std::function<std::vector<tool>(const workspace&)> make;
  std::string instructions;
};

/// A workspace's providers, as one. The first to have a name has it. Any thread may use it.
class toolbox {
 public:
  /// The tools of the workspace's profile and then those of the `others`, or else the special ones.
  explicit toolbox(const workspace& place, const tool_set& special = {},
                   const std::vector<provider_factory>& others = {});

  /// A provider that fails is left out, since the others do not depend on it.
  json list(
      const mcp::item_kind& kind,
      const std::function<void(const failure&)>& on_failure = [](const failure&) {}) const;

  std::optional<item_traits> find(const mcp::item_kind& kind, std::string_view name) const;

  /// The same for a tool, but throws a `failure` that lists the tools there are.
  item_traits get(std::string_view name) const;

  /// Throws `failure` to refuse the call before it queues.
  call_plan plan(const std::string& name, json arguments) const;

  bool has_tasks() const { return has_tasks_; }
  bool has_every_kind() const;
  bool has_changing_lists() const;
  [[nodiscard]] os::subscription watch(os::event_loop& loop, os::file_watcher& watcher,
                                       const tool_provider::change_listener& listener) const;

  /// What a model should know before its first call.
  const std::string& instructions() const { return instructions_; }

 private:
  std::vector<std::unique_ptr<tool_provider>> providers_;
  std::string instructions_;
  bool has_tasks_ = false;
};

}  // namespace bulkhead

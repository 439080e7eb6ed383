#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/tool.hpp"

namespace bulkhead {

/// The tools that a workspace's profile offers. It never changes, so any thread may use it.
class toolbox {
 public:
  explicit toolbox(const workspace& place);

  const std::vector<tool>& all() const { return tools_; }
  const tool* find(std::string_view name) const;

  /// The same, but throws a `failure` that lists the tools there are.
  const tool& get(std::string_view name) const;

  /// A tool, or what answers a `task_method`. Null if it is neither.
  const tool* handler_of(std::string_view name) const;
  bool has_tasks() const { return !task_methods_.empty(); }

  json definitions(bool with_task_support = false) const;

  /// What a model should know before its first call.
  const std::string& instructions() const { return instructions_; }

 private:
  std::vector<tool> tools_;
  std::vector<tool> task_methods_;
  std::string instructions_;
  bool has_gateway_;
};

}  // namespace bulkhead

#pragma once

#include <functional>
#include <memory>
#include <set>

#include "base/file_watcher.hpp"
#include "messages/mcp_items.hpp"
#include "tools/tool.hpp"

namespace bulkhead {

/// What the protocol must know of a tool, prompt or resource before it is used.
struct item_traits {
  bool gives_task = false;
  bool is_relayed = false;  // Its replies are another server's, and pass as they are.
  bool has_output_schema = true;
};

/// Lists tools, and perhaps prompts and resources, for one workspace, and takes their calls. Any
/// thread may use it. Its methods must be quick, and may throw `failure`.
class tool_provider {
 public:
  using change_listener = std::function<void(const std::set<std::string>& lists)>;

  virtual ~tool_provider() = default;

  virtual json list(const mcp::item_kind& kind) const = 0;

  /// Empty if it has no such item. One that it finds may still be denied by `plan`.
  virtual std::optional<item_traits> find(const mcp::item_kind& kind,
                                          std::string_view name) const = 0;

  /// For a tool, or the method that uses another kind of item. Empty if that is not its own, and
  /// then the arguments are left as they were.
  virtual std::optional<call_plan> plan(const std::string& name, json& arguments) const = 0;

  /// Of every tool that can be called, whether it is listed or not.
  virtual std::vector<std::string> tool_names() const = 0;

  /// If not, it has only tools.
  virtual bool has_every_kind() const { return false; }

  /// If so, `watch` tells on the loop which lists have changed.
  virtual bool has_changing_lists() const { return false; }
  [[nodiscard]] virtual os::subscription watch(os::event_loop& /*loop*/,
                                               os::file_watcher& /*watcher*/,
                                               const change_listener& /*listener*/) const {
    return {};
  }
};

using provider_factory = std::function<std::unique_ptr<tool_provider>(const workspace&)>;

/// The provider of a fixed list. `methods` are taken like the tools, but not listed.
std::unique_ptr<tool_provider> provider_of(std::vector<tool> tools, std::vector<tool> methods = {});

}  // namespace bulkhead

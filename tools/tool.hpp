#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/secret_mask.hpp"
#include "config/environment.hpp"
#include "config/settings.hpp"
#include "keeper/client.hpp"
#include "messages/arguments.hpp"
#include "storage/state_folder.hpp"
#include "tools/call.hpp"
#include "tools/files/disk/roots.hpp"
#include "tools/workspace_sandbox.hpp"

namespace bulkhead {

/// How much text a call gets unless it asks for more, and the most it can ask for.
inline constexpr std::size_t default_text_bytes = 16 * kib;
inline constexpr std::size_t max_text_bytes = 64 * kib;

/// What a tenant's tools work with. It never changes, and outlives every call and its work.
struct workspace {
  workspace(std::string tenant, const bulkhead::settings& resolved, const state_folder& state,
            const os::keeper_program& keeper, const registry* grants = nullptr);

  std::string tenant;  // Its id, under which all is stored.
  std::string name;    // As people know it.
  bulkhead::settings settings;
  std::optional<os::user_ids> ids;  // If it has its own, its tools act as those.
  command_environment environment;
  os::secret_mask secrets{environment.secrets()};
  std::optional<change_keeping> changes;             // Empty if none are kept.
  std::shared_ptr<const workspace_sandbox> sandbox;  // Null if it is off.
  os::roots roots;
  const state_folder& state;
  const os::keeper_program& keeper;
};

/// A call whose arguments were accepted.
struct call_plan {
  bool needs_slot = true;
  milliseconds time_limit{0};  // What it may spend by design. The runtime adds a margin.
  std::function<void(call&)> run;
};

/// MCP's annotations, which decide whether a client asks its user first.
struct tool_hints {
  bool read_only = false;
  bool destructive = false;
  bool idempotent = false;
  bool open_world = false;
};

/// The properties of an output schema. Every tenant has its own tools, so they are kept as text,
/// which takes far less memory than a tree.
class result_schema {
 public:
  result_schema(const json& properties = json::object()) : text_(to_line(properties)) {}

  json properties() const { return json::parse(text_); }

 private:
  std::string text_;
};

struct tool {
  std::string name;
  std::string title;
  std::string description;
  tool_hints hints;
  std::vector<parameter> parameters;
  result_schema result_fields;
  bool gives_task = false;  // Its result holds a job that a client may take as a task.
  bool gives_images = false;
  bool may_ask = false;  // Its refusal can be a question, and then it runs again as `after_yes`.

  /// Must be quick, and do no I/O. Throws `failure` to refuse the call before it queues.
  std::function<call_plan(const arguments&)> plan;
};

/// The method that runs a tool's call again once the user has said yes. No client can name it.
inline std::string after_yes(std::string_view tool) {
  return std::string{tool} + "/allowed";
}

/// The tool's entry in `tools/list`.
json definition_of(const tool& described);

/// Building blocks for `result_fields`.
namespace schema {

/// {"a": {"type": T}, ...} from {{"a", T}, ...}
json fields(std::initializer_list<std::pair<const char*, const char*>> names_and_types);
json object(json properties);
json list_of(json item);

}  // namespace schema

/// A `wait_ms` or `timeout_ms` argument. Above the ceiling it is refused, never clamped.
std::optional<milliseconds> bounded_time(const arguments& given, const char* name,
                                         const workspace& place, std::string_view remedy);

}  // namespace bulkhead

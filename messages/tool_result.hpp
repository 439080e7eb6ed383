#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/failure.hpp"
#include "base/json.hpp"
#include "messages/task.hpp"

namespace bulkhead {

struct image {
  std::string mime_type;
  std::string bytes;
};

/// Clients show a model the text or the structure, seldom both, so each is complete alone.
struct tool_result {
  std::string text;
  json structured = json::object();
  std::optional<failure> error;  // When set, the other two hold whatever partial result there is.
  std::vector<image> images;
  std::vector<task> tasks;    // The jobs that it is about, for a client that speaks tasks.
  bool prefers_task = false;  // The call asked for one, where that is the server's choice.
  json relayed;               // An outside server's `result` or `error`, in place of all the above.

  /// Says what no field does, such as a hint or a remedy: in brackets on a new line of the text,
  /// and in the structure's `notes`.
  void add_note(std::string_view note);
};

}  // namespace bulkhead

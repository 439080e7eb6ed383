#pragma once

#include <optional>
#include <string>

#include "base/time.hpp"

namespace bulkhead {

/// A job as MCP's tasks see it. Nothing is stored for one.
struct task {
  enum progress {
    working,
    completed,  // The command ran to its own end, with whatever exit code.
    failed,     // Its result is an error.
    cancelled,
  };

  std::string id;
  progress status = working;
  std::string message;
  timestamp created_at;
  timestamp updated_at;
  std::optional<milliseconds> time_to_live;  // From its creation. A live job has no limit.
};

/// The requests about tasks, which take the path of tool calls under these names.
namespace task_method {
inline constexpr const char* get = "tasks/get";
inline constexpr const char* result = "tasks/result";
inline constexpr const char* cancel = "tasks/cancel";
inline constexpr const char* list = "tasks/list";
}  // namespace task_method

}  // namespace bulkhead

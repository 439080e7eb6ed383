#pragma once

/// MCP's tasks, as a view of jobs: a task's id is a job's, and every job is one.

#include <vector>

#include "tools/tool.hpp"

namespace bulkhead {

task task_of(const job& shown, const workspace& place);

/// What answers each `task_method`. They run as tools do, and are not listed.
std::vector<tool> task_methods(const workspace& place);

}  // namespace bulkhead

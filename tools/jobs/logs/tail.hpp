#pragma once

#include "tools/jobs/logs/bookmarks.hpp"
#include "tools/tool.hpp"

namespace bulkhead::logs {

/// Ends the call with `result` and how the job's output ends: more of it, and its first error, if
/// the job went wrong. That saves the job_output call which would follow most waits.
void finish_with_tail(call& self, tool_result result, const job& owner, const workspace& place,
                      const shared_bookmarks& shown);

/// Adds that to a tool's `result_fields`.
json with_tail(json fields);

}  // namespace bulkhead::logs

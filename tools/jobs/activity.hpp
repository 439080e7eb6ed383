#pragma once

/// What a running job on this machine is doing. It is worked out when a call asks, so a job that
/// nobody watches costs nothing.

#include "keeper/terminal_protocol.hpp"
#include "tools/tool.hpp"

namespace bulkhead {

struct job_activity {
  enum { busy, idle, waiting } kind;
  milliseconds cpu_time;  // Of its living processes, and those that they have waited for.
  milliseconds quiet_time;
};

/// It blocks. Empty unless the job has processes here.
std::optional<job_activity> activity_of(const job& subject, const os::job_folder& folder,
                                        const std::optional<os::terminal_view>& terminal);

/// "waiting for input"
std::string_view activity_text(const job_activity& doing);
void set_activity(json& fields, const job_activity& doing);

/// With the figures.
void add_activity(tool_result& result, const std::optional<job_activity>& doing);
json with_activity(json fields);

}  // namespace bulkhead

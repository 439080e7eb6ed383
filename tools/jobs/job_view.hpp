#pragma once

/// How every tool shows a job.

#include <optional>
#include <string>

#include "tools/tool.hpp"

namespace bulkhead {

/// "exit 0", "killed by SIGTERM", or nothing.
std::string ending_text(std::optional<int> exit_code, std::optional<int> signal);
void set_ending(json& fields, std::optional<int> exit_code, std::optional<int> signal);

/// "running", "failed (exit 2)"
std::string state_text(const job& shown);

/// From its start to its end, or to now.
std::optional<milliseconds> duration_of(const job& shown);

/// Says nothing if there are none.
void add_failed_stage(tool_result& result, const std::vector<int>& exit_codes);
json with_stages(json fields);

std::string leftovers_text(std::uint64_t processes);

/// To the result's text and its fields, and to a tool's `result_fields`.
void add_seen(tool_result& result, const sandbox_notes& seen);
/// For a page of output, which may speak of what was refused, or of a port.
void finish_with_seen(call& self, const job& owner, tool_result page);
json with_seen(json fields);

json job_schema_fields(const workspace& place);
json job_fields(const job& shown, std::size_t max_command_bytes);

/// Where and when it ran, and how much it wrote, as "name: value".
std::vector<std::string> particulars_of(const job& shown);

/// `brief` is for a caller that has just given the command: the text does not repeat it.
enum class job_detail { full, brief };
tool_result job_result(const job& shown, job_detail detail = job_detail::full);

}  // namespace bulkhead

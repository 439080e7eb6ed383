#pragma once

/// Every tool. Each is defined in the file of its name.

#include <array>

#include "tools/jobs/logs/bookmarks.hpp"
#include "tools/shell/clearance.hpp"
#include "tools/tool.hpp"

namespace bulkhead {

using tool_factory = tool(const workspace&);
/// For those that show a job's output, and share a note of how far they have.
using log_tool_factory = tool(const workspace&, const logs::shared_bookmarks&);

tool shell_run(const workspace& place, leave from_client);
tool job_start(const workspace& place, const logs::shared_bookmarks& shown, leave from_client);

// clang-format off
tool_factory job_cancel, job_list, runtime_status;
log_tool_factory job_status, job_output, job_input;
tool_factory fs_read, fs_read_many, fs_search, fs_tree, fs_related, fs_stat;
tool_factory fs_write, fs_edit, fs_move, fs_mkdir, fs_delete;
tool_factory fs_changes, fs_undo;
// clang-format on

inline constexpr std::array log_tools{job_status, job_output, job_input};
inline constexpr std::array job_tools{job_cancel, job_list};
inline constexpr std::array reading_tools{fs_read, fs_read_many, fs_search,
                                          fs_tree, fs_related,   fs_stat};
inline constexpr std::array writing_tools{fs_write, fs_edit, fs_move, fs_mkdir, fs_delete};
inline constexpr std::array change_tools{fs_changes, fs_undo};
inline constexpr std::array status_tools{runtime_status};

}  // namespace bulkhead

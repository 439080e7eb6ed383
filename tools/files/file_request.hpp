#pragma once

/// What the file tools have in common: their arguments and their way of running.

#include "tools/files/disk/file_update.hpp"
#include "tools/files/walk/budget.hpp"
#include "tools/files/walk/walk.hpp"
#include "tools/tool.hpp"

namespace bulkhead {

inline constexpr tool_hints reads_files{.read_only = true, .idempotent = true};

parameter path_parameter(std::string description = {}, bool required = true,
                         std::string name = "path");
parameter cursor_parameter();
parameter max_bytes_parameter(const workspace& place);
parameter expect_version_parameter();
parameter encoding_parameter(std::string description);
/// The tool's own, followed by the budgets of a walk.
std::vector<parameter> with_walk_parameters(std::vector<parameter> own, const workspace& place);

template <class Result>
using file_work = std::function<Result(const arguments&, files::allowance&, const workspace&)>;

/// Runs `work` on a thread that may block, within the budgets that the arguments ask for.
/// A `shortcut` is tried first, and must not block.
std::function<call_plan(const arguments&)> plan_file_work(
    const workspace& place, file_work<tool_result> work,
    file_work<std::optional<tool_result>> shortcut = {});

/// Gives a failed system call its error class and remedy.
failure file_failure(const std::system_error& error);
/// The same, and names an entry that looks like one that is missing. It may block.
failure file_failure(const std::system_error& error, const files::allowance& left,
                     const workspace& place);

files::walk_options walk_options_from(const arguments& given, const workspace& place);
/// Throws a `failure` unless the file is at the `expect_version` given, if any was.
void require_version(const std::optional<std::string>& given, const os::rooted_path& file,
                     const std::optional<struct stat>& status);

}  // namespace bulkhead

#pragma once

#include "changes/recording/recorder.hpp"
#include "tools/files/file_request.hpp"

namespace bulkhead {

/// The recorder is null where changes are not kept. It is for the roots that are written in.
using file_change_work = std::function<tool_result(const arguments&, files::allowance&,
                                                   const workspace&, changes::recorder*)>;

/// For a tool that changes files. Its result gets `changes`.
file_work<tool_result> recorded(std::string name, file_change_work work);

}  // namespace bulkhead

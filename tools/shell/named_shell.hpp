#pragma once

/// The argument `shell`. No process waits between two commands: each is a new bash, which starts
/// with what the last one left in a `shell_file`.

#include "tools/tool.hpp"

namespace bulkhead {

struct named_shell {
  os::kept_shell kept;
  shell_memory memory;
};

parameter shell_parameter(const char* description);

using command_planner = std::function<call_plan(const arguments&, const named_shell&)>;

/// Reading a shell is no part of planning. So if one is named, the call is planned again with it
/// when it runs.
call_plan plan_in_shell(const arguments& given, const workspace& place,
                        const command_planner& plan);

}  // namespace bulkhead

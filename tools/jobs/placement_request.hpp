#pragma once

/// The arguments that say where a job runs.

#include "tools/tool.hpp"

namespace bulkhead {

/// None, unless the settings have a runner.
std::vector<parameter> placement_parameters(const workspace& place);

/// Empty for this machine.
std::optional<placement> placement_from(const arguments& given, const workspace& place,
                                        bool has_terminal);

}  // namespace bulkhead

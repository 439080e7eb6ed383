#pragma once

/// How a result gets the change of its command, job or call.

#include "tools/changes/change_view.hpp"

namespace bulkhead {

/// What it has come to by now, with the paths that no journal could take. It blocks.
std::optional<changes::change_view> change_of(const std::string& id,
                                              const std::vector<std::string>& unrecorded,
                                              const workspace& place);
void add_changes(tool_result& result, const std::optional<changes::change_view>& change,
                 const workspace& place);

void finish_with_changes(call& self, const job& owner, const workspace& place, tool_result result);

}  // namespace bulkhead

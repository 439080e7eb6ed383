#pragma once

#include "base/secret_mask.hpp"
#include "messages/tool_result.hpp"

namespace bulkhead {

/// The last guard of a reply, for names, link targets, error messages and whatever else no tool
/// thought of. Text that is cut or stored has to be masked before that, where it is read.
///
/// Ids, cursors and versions are our own and must work when they come back, so they stay whole
/// even if a short secret happens to be in one.
void mask_reply(tool_result& reply, const os::secret_mask& secrets);

}  // namespace bulkhead

#pragma once

#include "messages/mcp_call.hpp"
#include "tools/toolbox.hpp"

namespace bulkhead {

/// The call that a request makes, with the form of its reply. To name something that no provider
/// has is an error of the protocol, and no call.
std::variant<mcp::call, mcp::rpc_error> known_call(mcp::request& request, const toolbox& tools,
                                                   mcp::features offered);

}  // namespace bulkhead

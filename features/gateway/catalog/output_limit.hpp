#pragma once

#include "features/gateway/catalog/listed_item.hpp"
#include "features/gateway/upstream/mcp_client.hpp"
#include "governance/redaction.hpp"

namespace bulkhead {

/// An upstream's result or error as a client may have it: redacted, and then held to `max_bytes`.
/// A tool's result is cut, and says so. Any other that is too large is a failure.
tool_result relayable(mcp::reply answer, const listed_item& item, const redactor& secrets,
                      std::size_t max_bytes);

}  // namespace bulkhead

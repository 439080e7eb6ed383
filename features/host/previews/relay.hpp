#pragma once

#include "base/event_loop.hpp"
#include "messages/http.hpp"

namespace bulkhead {

/// Passes one request to a job's server and its answer back, and after an upgrade whatever follows.
/// `server` is empty if nothing listens. `on_end` is called at the end, and dropping the result
/// ends it with no such call.
///
/// The visitor may be a proxy that keeps connections, and the server is the tenant's. So every
/// answer says that it is the last, or the server could be handed another tenant's request.
[[nodiscard]] os::subscription relay(os::event_loop& loop, os::descriptor visitor,
                                     os::descriptor server, http::request request,
                                     const std::string& received, std::function<void()> on_end);

}  // namespace bulkhead

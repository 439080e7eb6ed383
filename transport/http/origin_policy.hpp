#pragma once

#include "features/host/settings/host_settings.hpp"
#include "transport/http/exchange.hpp"

namespace bulkhead {

/// Keeps web pages out, also one that has pointed its own name at our address, and answers the
/// preflights of those that are let in. False if it has answered the request.
bool passes_origin_checks(http_exchange& exchange, const host_settings& rules);

}  // namespace bulkhead

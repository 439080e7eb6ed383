#pragma once

#include <map>
#include <string>

#include "messages/http.hpp"
#include "transport/call_metrics.hpp"

namespace bulkhead {

/// `overview` is what the console is sent.
http::response prometheus_page(const json& overview, const call_metrics& calls,
                               const std::map<unsigned, std::uint64_t>& responses);

}  // namespace bulkhead

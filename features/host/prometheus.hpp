#pragma once

#include <map>
#include <string>

#include "transport/call_metrics.hpp"

namespace bulkhead {

/// `overview` is what the console is sent.
std::string prometheus_text(const json& overview, const call_metrics& calls,
                            const std::map<unsigned, std::uint64_t>& responses);

}  // namespace bulkhead

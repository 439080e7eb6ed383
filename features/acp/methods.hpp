#pragma once

/// The `terminal/*` and `fs/*` requests of an ACP agent, as tools, so that they run under a budget
/// as any call does. A privileged one is also given the `payloadHash` of its event.

#include "features/acp/policy.hpp"
#include "tools/tool.hpp"

namespace bulkhead::acp {

/// Not ACP's: waits for a terminal to have written more than `bytes`, or to end.
inline constexpr const char* follow_method = "terminal/follow";

/// `create` answers with `job_id` and `command`. The others answer with the newest `output`,
/// the `bytes` written in all, `truncated`, and `exitStatus` once there is one.
std::vector<tool> terminal_methods(const workspace& place, const acp_judge& judge);

std::vector<tool> file_methods(const workspace& place, const acp_judge& judge);

inline parameter required_text(std::string name) {
  return {.name = std::move(name), .kind = value_kind::text, .required = true};
}

}  // namespace bulkhead::acp

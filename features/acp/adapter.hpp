#pragma once

#include "actors/runtime.hpp"
#include "features/acp/relay.hpp"
#include "transport/stdio_server.hpp"

namespace bulkhead::acp {

struct adapter_parts {
  runtime& actors;
  connection& client;
  const tenant_group& tenant;  // Its tools are those of tools/acp.
  recorder& audit;
  const acp_judge& judge;
};

struct adapter_ending {
  std::string_view reason;
  std::optional<std::string> trouble;  // How the agent failed, if it did.
  std::string agent_stderr;            // Its last words.
};

/// Starts the agent under a keeper, and runs the loop until one side has gone and the other, with
/// every terminal, has been ended.
adapter_ending run_adapter(const adapter_parts& parts, const launch& agent, stdio_streams editor);

}  // namespace bulkhead::acp

#pragma once

#include "sandbox/network/program/async.hpp"

namespace bulkhead::gate {

/// Lets a command list the keys of the user's agent and, while `may_sign`, log in with them. It
/// cannot add or remove a key, sign anything else, or lend the agent to a server.
task<> relay_to_agent(stream& command, std::string agents_socket, std::function<bool()> may_sign);

}  // namespace bulkhead::gate

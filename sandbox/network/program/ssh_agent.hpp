#pragma once

#include "sandbox/network/program/async.hpp"

namespace bulkhead::gate {

/// Whether an allowed server has sent that signature, by which it vouches for a session.
using session_check = std::function<bool(std::string_view signature)>;

/// Lets a command list the keys of the user's agent, and log in with them to a server that passes
/// the check. It cannot add or remove a key, or sign anything else. Throws `gate_failure`.
task<> relay_to_agent(stream& command, std::string agents_socket, session_check is_allowed);

}  // namespace bulkhead::gate

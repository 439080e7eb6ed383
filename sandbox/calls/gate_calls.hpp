#pragma once

/// The broker's side of sandbox/network/gate_protocol.hpp.

#include "sandbox/calls/outcome.hpp"
#include "sandbox/network/address.hpp"

namespace bulkhead::os {

/// Has the gate connect a caller's TCP socket.
call_outcome connect_through_gate(int gate, descriptor socket, const endpoint& wanted);

/// A new socket of that type and those flags, whose other end the gate gets with a `request`.
descriptor socket_to_gate(int gate, const char* request, int type);

}  // namespace bulkhead::os

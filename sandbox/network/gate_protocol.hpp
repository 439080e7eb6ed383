#pragma once

/// What a sandbox and its gate tell each other. The gate is a program outside the walls, which
/// makes every connection that leaves them. Keeper and broker share one end of its socket.
///
///     from the broker    with
///     connect            a line for the answer, the caller's socket, and two new ones of its kind
///     lookups            a socket on which questions for the resolver arrive
///     agent              a socket on which requests for the user's ssh agent arrive
///
///     from the keeper
///     begin              a new command, and whether it `may_ask`
///     visit              with a visitor's connection to an opened port, and a socket inside
///
///     to the keeper
///     contacted          a `host`, which may have been `refused_as` some labels before
///     allowed            the same, for one that has yet to be reached
///     refused            a `host`, `why`, and a `detail`
///     awaiting           the `host` that the user is to be asked about, or none

#include "base/record.hpp"
#include "base/time.hpp"
#include "messages/network_access.hpp"

namespace bulkhead::os {

/// It is installed beside the keeper.
inline constexpr const char* gate_file = "bulkhead-gate";

/// It reads a `gate` record on its input, and writes this on its output or else a complaint.
inline constexpr std::string_view gate_is_ready = "ready";
inline constexpr int gate_socket_fd = 3;
inline constexpr int gate_resolver_fd = 4;  // Unless the sandbox has no network namespace.

/// In the sandbox's folder. The gate makes them, if it has credentials and they are missing.
inline constexpr const char* authority_key_file = "authority.key";
inline constexpr const char* authority_file = "authority.pem";

/// How long a connection waits for the user. Clients give up on a call after a minute.
inline constexpr milliseconds answer_patience{45'000};

/// No file has this name. The broker knows it.
inline constexpr const char* ssh_agent_in_sandbox = "/run/bulkhead/ssh-agent";

inline constexpr std::uint16_t dns_port = 53;

record& add_network(record& fields, const network_access& value);
network_access read_network(const record& fields);

}  // namespace bulkhead::os

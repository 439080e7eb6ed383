#pragma once

/// The user's own HTTP proxy, through which the gate connects where their programs would.

#include "messages/network_access.hpp"
#include "sandbox/network/host_pattern.hpp"
#include "sandbox/network/program/async.hpp"

namespace bulkhead::gate {

using os::http_port;
using os::https_port;

/// Only programs of the web heed a proxy, so any other port may be reached without it.
inline bool is_of_the_web(std::uint16_t port) {
  return port == http_port || port == https_port;
}

struct proxy {
  os::destination place;
  std::string authorization;  // The header's value, or empty.
};

/// Throws `gate_failure` for one that cannot be used.
std::optional<proxy> proxy_for(const proxy_settings& settings, const os::destination& wanted);

/// Has the proxy at the other end connect. Gives its status line if it will not.
task<std::optional<std::string>> open_tunnel(tcp::socket& socket, proxy by, os::destination wanted);

}  // namespace bulkhead::gate

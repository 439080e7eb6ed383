#pragma once

/// The system calls that make, bind and connect sockets.
///
/// A connection that would leave the sandbox is handed to the gate. In a network namespace nothing
/// else leads out. Without one, these calls are the only wall between a command and the network.

#include <set>

#include "sandbox/calls/file_calls.hpp"
#include "sandbox/calls/lookup_sockets.hpp"
#include "sandbox/network/listening.hpp"

namespace bulkhead::os {

class socket_calls {
 public:
  /// `ports` is where the workspace's commands note the ports that they listen on.
  socket_calls(const view& shown, int gate, int ports, file_calls& files, broker_listener& listener)
      : shown_(shown),
        is_on_machine_(shown.kind == sandbox_kind::landlock),
        gate_(gate),
        ports_(ports),
        files_(files),
        listener_(listener) {}

  static bool takes(int call);
  call_outcome perform(const caller& from, int call);

 private:
  call_outcome make(const caller& from, int call);
  void bind(const caller& from);
  call_outcome listen(const caller& from) const;
  call_outcome connect(const caller& from);
  call_outcome connect_to_path(const caller& from, const std::string& path) const;
  call_outcome connect_to_endpoint(const caller& from, const endpoint& wanted,
                                   const std::string& address);
  /// `address` is our copy of what the caller gave, which stays inside the walls.
  call_outcome connect_inside(const caller& from, const std::string& address) const;
  bool is_served_inside(const endpoint& wanted);

  const view& shown_;
  const bool is_on_machine_;  // It has no network namespace.
  const int gate_;
  const int ports_;
  file_calls& files_;
  broker_listener& listener_;
  const listening_sockets listening_;
  lookup_sockets lookups_;
  std::set<std::uint16_t> sought_outside_;  // Ports of the loopback.
};

}  // namespace bulkhead::os

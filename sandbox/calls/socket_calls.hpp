#pragma once

/// The system calls that make, bind and connect sockets.
///
/// In a network namespace, they are mostly watched to learn what a command wanted. Without one,
/// they are the only wall between a command and the machine's own services.

#include "sandbox/calls/file_calls.hpp"

namespace bulkhead::os {

class socket_calls {
 public:
  /// `ports` is where the workspace's commands note the ports that they listen on.
  socket_calls(const view& shown, bool has_network, int ports, file_calls& files,
               broker_listener& listener)
      : shown_(shown),
        has_network_(has_network),
        is_on_machine_(shown.kind == sandbox_kind::landlock),
        ports_(ports),
        files_(files),
        listener_(listener) {}

  static bool takes(int call);
  call_outcome perform(const caller& from, int call);

 private:
  void allow_new(int family, int type, int protocol);
  void bind(const caller& from);
  call_outcome listen(const caller& from) const;
  call_outcome connect(const caller& from);
  void allow_address(const std::string& address);
  void require_own_listener(std::uint16_t port, const std::string& target) const;

  const view& shown_;
  const bool has_network_;
  const bool is_on_machine_;  // It has no network namespace.
  const int ports_;
  file_calls& files_;
  broker_listener& listener_;
};

}  // namespace bulkhead::os

#pragma once

/// Without a network namespace, a command gets no real socket of UDP, since each datagram names its
/// own destination. What it gets leads only to the gate's resolver, and passes for UDP with those
/// that look up names. Most of them drop a reply that does not come from where they sent.

#include <map>
#include <string>

#include "sandbox/calls/caller.hpp"
#include "sandbox/calls/outcome.hpp"

namespace bulkhead::os {

class lookup_sockets {
 public:
  call_outcome open(int gate, int flags);

  /// Whether the call's first argument is one of these.
  bool is_subject_of(const caller& from) { return server_of(from) != nullptr; }
  /// If it is, its replies seem to come from this `sockaddr` from now on.
  void aim(const caller& from, std::string address);
  /// `recvfrom` or `recvmsg`, on any socket.
  call_outcome receive(const caller& from, int call);

 private:
  std::string* server_of(const caller& from);

  std::map<ino_t, std::string> servers_;
};

}  // namespace bulkhead::os

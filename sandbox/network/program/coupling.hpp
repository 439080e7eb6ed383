#pragma once

/// Answers one `connect` of a command, and joins its socket to one of the gate's.
///
/// The two meet on the sandbox's loopback, so no network stack but the kernel's is needed. The
/// command learns only of what has really happened. If that takes a while and its socket does not
/// block, the socket is left calling a listener that drops all it gets. When the way is clear, the
/// gate calls back from that very port, which TCP takes as two sides opening at once.

#include "base/record_channel.hpp"
#include "sandbox/network/address.hpp"
#include "sandbox/network/program/async.hpp"

namespace bulkhead::gate {

class coupling {
 public:
  coupling(const executor& on, os::packet request);

  os::endpoint wanted() const { return wanted_; }

  /// Gives the gate's end.
  task<tcp::socket> complete();
  /// With an `errno`. A socket that was left calling is refused when it next tries.
  void fail(int error);
  /// The same, but a socket that was left calling learns of it at once, by a reset.
  task<> refuse(int error);

 private:
  /// Gives what the command's `connect` is to return.
  int call_listener(bool is_answered);
  void answer(int error);

  executor executor_;
  os::endpoint wanted_;
  os::descriptor line_;    // Until the broker has its answer.
  os::descriptor caller_;  // Likewise: while we hold it, the command could not really close it.
  os::descriptor listener_;
  os::descriptor spare_;
  os::endpoint callers_end_;
  std::optional<alarm> haste_;
};

/// Takes over a socket of either family.
tcp::socket adopt(const executor& on, os::descriptor socket);
tcp::endpoint asio_endpoint(const os::endpoint& given);
/// Closes it so that the other side sees an error, and not the end of the data.
void reset(tcp::socket& socket);

}  // namespace bulkhead::gate

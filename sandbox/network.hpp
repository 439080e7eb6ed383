#pragma once

#include "base/descriptor.hpp"
#include "messages/confinement.hpp"

namespace bulkhead::os {

/// Membership of the network namespace that a tenant's commands share.
///
/// Nobody owns it, so no death can take it from the others. Each member locks a byte of one file,
/// and the kernel tells a newcomer the pid of a holder to follow. Slirp4netns, if there is one,
/// reads a FIFO that the members hold open. Both end with the last member.
class shared_network {
 public:
  /// Moves this process in, for good. It must have one thread. Throws `std::runtime_error`.
  explicit shared_network(const confinement& cell);

 private:
  descriptor lifeline_;
  descriptor roll_;  // Let go first, so that every member holds the lifeline.
};

}  // namespace bulkhead::os

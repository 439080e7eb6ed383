#pragma once

#include <sys/types.h>

#include <vector>

#include "base/descriptor.hpp"

namespace bulkhead::os {

/// Who listens on the TCP ports of one network namespace. /proc would tell, but takes milliseconds.
class listening_sockets {
 public:
  /// What the constructor takes, for the caller's own namespace.
  static int open_here();
  explicit listening_sockets(descriptor source = descriptor{open_here()})
      : source_(std::move(source)) {}

  /// Their inodes.
  std::vector<ino_t> on(std::uint16_t port) const;

 private:
  descriptor source_;
};

}  // namespace bulkhead::os

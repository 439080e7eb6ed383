#pragma once

#include <vector>

#include "base/descriptor.hpp"

namespace bulkhead::changes {

/// Tells when a file that was open for writing has been closed. It outlives a command, since the
/// kernel takes milliseconds to end an inotify instance.
class closings {
 public:
  /// Among what `take` gives, it means that some closings were lost.
  static constexpr int overflow = -1;

  /// The number by which the next closing is told. -1 if the user has no watch or instance left.
  int watch(int file);

  /// Readable when `take` has something. -1 if there can be nothing.
  int fd() const { return events_.get(); }
  std::vector<int> take() const;

 private:
  os::descriptor events_;
};

}  // namespace bulkhead::changes

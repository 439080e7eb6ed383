#pragma once

#include "support/server.hpp"

namespace bulkhead::testing {

/// A tmpfs under the state folder, in one server's own mount namespace.
class small_disk {
 public:
  static constexpr const char* mount =
      "mkdir ../state; mount -t tmpfs -o size=32m,nr_inodes=8000 none ../state";

  /// The server must have answered something, so that the disk is there.
  small_disk(const server& mcp, const scratch& place);

  void fill(std::size_t bytes_left = 0) const;
  void use_up_inodes() const;
  void empty() const { fs::remove_all(fillers_); }

 private:
  fs::path fillers_;
};

}  // namespace bulkhead::testing

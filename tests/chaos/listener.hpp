#pragma once

#include <list>
#include <set>
#include <string>

#include "base/descriptor.hpp"

namespace bulkhead::testing {

/// A server on the machine's loopback that only takes note. It has no thread, so call `catch_up`
/// now and then.
class listener {
 public:
  listener();

  int port() const { return port_; }
  void catch_up();

  std::size_t visits = 0;
  std::multiset<std::string> heard;  // All that each visitor sent, once it has gone.

 private:
  struct visitor {
    os::descriptor socket;
    std::string sent;
  };

  os::descriptor socket_;
  int port_ = 0;
  std::list<visitor> open_;
};

}  // namespace bulkhead::testing

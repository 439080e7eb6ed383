#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "sandbox/network/address.hpp"
#include "sandbox/refused_change.hpp"

namespace bulkhead::os {

/// What the keeper is told.
struct broker_listener {
  virtual void refused(const refused_change& refusal) = 0;
  virtual void wrote_counted_file() = 0;
  virtual void listened(const endpoint& address, ino_t socket) = 0;
  /// The command changed these, and no journal says so.
  virtual void left_unrecorded(const std::vector<std::string>& paths) = 0;

 protected:
  ~broker_listener() = default;
};

}  // namespace bulkhead::os

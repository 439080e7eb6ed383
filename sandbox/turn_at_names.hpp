#pragma once

#include "base/descriptor.hpp"
#include "messages/confinement.hpp"

namespace bulkhead::os {

/// While one lives, no other command or file tool of the workspace makes or moves a name.
class turn_at_names {
 public:
  static descriptor open_for(const confinement& cell);

  /// Waits for it.
  explicit turn_at_names(descriptor file);
  turn_at_names(const turn_at_names&) = delete;
  turn_at_names& operator=(const turn_at_names&) = delete;
  ~turn_at_names();

 private:
  descriptor file_;
};

}  // namespace bulkhead::os

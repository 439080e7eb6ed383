#pragma once

#include <sys/types.h>

namespace bulkhead::os {

struct user_ids {
  uid_t user;
  gid_t group;

  bool operator==(const user_ids&) const = default;
};

}  // namespace bulkhead::os

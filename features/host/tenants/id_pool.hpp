#pragma once

#include <functional>
#include <optional>
#include <set>

#include "sandbox/id_namespace.hpp"

namespace bulkhead {

/// The user ids that new tenants can get. For one thread.
class id_pool {
 public:
  explicit id_pool(os::id_range range);

  /// `find_in_use` is asked the first time, and when none seems left. Throws `failure` if none is.
  os::user_ids take(const std::function<std::set<uid_t>()>& find_in_use);

 private:
  std::optional<os::user_ids> take_unused();

  const os::id_range range_;
  std::optional<std::set<uid_t>> in_use_;
  std::uint32_t next_;
};

}  // namespace bulkhead

#pragma once

#include <set>

#include "sandbox/id_namespace.hpp"

namespace bulkhead {

/// The user ids that new tenants can get. A tenant's is that of its root, so no record can disagree
/// with the disk.
class id_pool {
 public:
  explicit id_pool(const std::optional<os::id_range>& range);

  void note_owner_of(const std::string& root);
  /// Empty if the host has none at all. Throws `failure` if all are in use.
  std::optional<os::user_ids> take();
  void give_back(const std::optional<os::user_ids>& ids);

 private:
  const std::optional<os::id_range> range_;
  std::set<uid_t> in_use_;
  std::uint32_t next_;  // They go round, so that an id rests as long as it can.
};

}  // namespace bulkhead

#pragma once

#include "features/host/settings/host_tables.hpp"
#include "sandbox/id_namespace.hpp"
#include "storage/state_folder.hpp"

namespace bulkhead {

/// What the kernel does to keep tenants apart, beyond their sandboxes.
struct kernel_support {
  /// Takes all that this machine gives. Call it before any other thread or process is started.
  static kernel_support claim(const host_tables& tables, const state_folder& state);

  std::optional<os::id_range> ids;
  json facts;  // For the log: what there is, and why not.
};

}  // namespace bulkhead

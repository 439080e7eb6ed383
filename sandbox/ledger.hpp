#pragma once

/// What a tenant has used and may use, in its sandbox's folder. Keepers add to it whether or not a
/// server runs.

#include <cstdint>
#include <string>

#include "messages/confinement.hpp"

namespace bulkhead::os {

struct tenant_use {
  milliseconds cpu_time{0};
  std::uint64_t peak_memory_bytes = 0;
  std::uint64_t calls = 0;
};

/// A job that has waited in the queue must not bring back the share that there was then.
void publish_share(const confinement& cell);
void take_published_share(confinement& cell);

tenant_use read_ledger(const std::string& folder);

/// Of two peaks it keeps the higher. It is not synced, and does nothing once the folder is gone.
void add_to_ledger(const std::string& folder, const tenant_use& more);

}  // namespace bulkhead::os

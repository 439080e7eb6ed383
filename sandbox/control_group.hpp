#pragma once

/// The kernel's limits on a tenant's memory and share of the CPU, where systemd has delegated a
/// control group to the host.
///
///     the host's unit
///     ├─ bulkhead-host     the host, and its keepers, holders and gates
///     └─ tenant-ID …       wardens, and so all commands
///
/// They lapse while no host runs, so the holder goes on sampling.

#include "messages/confinement.hpp"

namespace bulkhead::os {

/// For a host that has started no process. Throws `std::runtime_error`, with the cause and the
/// remedy.
void divide_own_control_group();

/// It does nothing unless the cell has a share and our own group has been divided. No failure stops
/// a command.
class tenant_control_group {
 public:
  explicit tenant_control_group(const confinement& cell);

  /// As `fork`. The child starts in the group, which is made if need be.
  pid_t fork_into() const;

  /// To the share as it is now. It may block, while the kernel frees memory.
  void limit_memory() const;
  /// How many of its processes the kernel has killed for lack of memory.
  std::uint64_t kills() const;

 private:
  const confinement& cell_;
  std::string path_;
};

}  // namespace bulkhead::os

#pragma once

#include <atomic>

#include "keeper/client.hpp"
#include "storage/registry.hpp"

namespace bulkhead {

/// What a workspace's tools know of its sandbox. Thread-safe. The methods block, and throw
/// `failure`.
class workspace_sandbox {
 public:
  /// `grants` is null where the user cannot allow more.
  workspace_sandbox(confinement cell, const os::keeper_program& keeper, const registry* grants)
      : cell(std::move(cell)), grants(grants), keeper_(keeper) {}

  /// With what the user has allowed by now.
  confinement current() const;

  /// The first call has a keeper build one.
  sandbox_kind kind() const;
  /// This one does not block.
  std::optional<sandbox_kind> known_kind() const {
    return is_kind_known_ ? std::optional{kind_.load()} : std::nullopt;
  }

  const confinement cell;
  const registry* const grants;

 private:
  const os::keeper_program& keeper_;
  mutable std::atomic<sandbox_kind> kind_ = sandbox_kind::namespaces;
  mutable std::atomic<bool> is_kind_known_ = cell.needs_namespaces;
};

}  // namespace bulkhead

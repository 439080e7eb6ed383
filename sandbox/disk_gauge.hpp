#pragma once

#include "messages/confinement.hpp"

namespace bulkhead::os {

/// Whether some folders hold more than they may. Any process may ask, and all share the last
/// finding.
///
/// Folders cannot have grown by more than their disks have lost, and that spares nearly every walk.
/// What others free hides such a loss, so a finding also grows stale.
class disk_gauge {
 public:
  /// /tmp and the private home.
  static disk_gauge of_scratch(const confinement& cell);
  /// All that a tenant has. Empty for a cell without a share.
  static std::optional<disk_gauge> of_share(const confinement& cell);

  /// It goes by what was last found, unless that was too much.
  bool is_full() const;
  bool is_full_now() const { return !has_room_for(0); }
  bool has_room_for(std::uint64_t bytes) const;

  /// By a walk.
  std::uint64_t measure() const;
  std::uint64_t max_bytes() const { return max_bytes_; }

 private:
  disk_gauge(std::string note, std::vector<std::string> folders, std::uint64_t max_bytes,
             bool must_see_all)
      : note_(std::move(note)),
        folders_(std::move(folders)),
        max_bytes_(max_bytes),
        must_see_all_(must_see_all) {}

  std::int64_t free_bytes() const;
  void remember(std::uint64_t bytes, std::int64_t free, timestamp stale_at) const;

  std::string note_;
  std::vector<std::string> folders_;
  std::uint64_t max_bytes_;
  bool must_see_all_;  // Folders that are too deep to walk then count as full.
};

}  // namespace bulkhead::os

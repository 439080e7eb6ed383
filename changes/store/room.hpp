#pragma once

/// What goes when the store is full, or the disk nearly so.

#include "changes/store/store.hpp"

namespace bulkhead::changes {

/// What may be removed for something.
enum class claim : std::uint8_t {
  on_output,  // Only build output.
  on_oldest,  // Then the oldest changes.
  regardless  // The same, and it is taken even if that was not enough.
};

/// One change's share of the store. It is reserved a little ahead, so few files take the lock.
class room {
 public:
  room(const store& kept, std::string id) : store_(kept), id_(std::move(id)) {}
  room(const room&) = delete;
  room& operator=(const room&) = delete;

  /// A hard link counts against the store's bound, but takes nothing from the disk.
  bool take(std::uint64_t bytes, claim right, bool fills_disk = true);
  /// What was taken and not used.
  void put_back(std::uint64_t bytes) { reserved_ += bytes; }
  /// Gives back what is reserved, and brings the store within its bounds.
  void settle(store::usage& used);

 private:
  bool fits(store::usage& used, std::uint64_t bytes, claim right) const;

  const store& store_;
  const std::string id_;
  std::uint64_t reserved_ = 0;
  std::uint64_t held_ = 0;  // What nothing of ours could be removed for.
  std::array<steady_clock::time_point, 3> full_until_{};  // By `claim`.
};

/// If the disk is low, removes copies until it is not: build output first, then the oldest.
void give_way(const store& kept);

/// Removes the changes that are past the store's retention time.
void remove_expired(const store& kept);
/// The same at most once an hour.
void remove_expired_if_due(const store& kept);

/// For each workspace's store in this folder, by the limits of its newest change. One may never see
/// a server again.
void tend_stores(const std::string& folder, const std::function<void(const store&)>& tend,
                 std::uint64_t jobs_free_bytes = 0);

}  // namespace bulkhead::changes

#pragma once

#include "changes/store/store.hpp"

namespace bulkhead::changes {

/// What may be removed to make room for something.
enum class claim : std::uint8_t {
  on_output,   // Only build output.
  on_ignored,  // Then what else is ignored.
  on_oldest,   // Then the oldest changes.
  at_the_end,  // Nothing before the change ends, since it may well be dropped by then.
  regardless   // As `on_oldest`, and it is taken even if that was not enough.
};

/// One change's share of the store. It is reserved a little ahead, so few files take the lock.
class room {
 public:
  room(const store& kept, std::string id) : store_(kept), id_(std::move(id)) {}
  room(const room&) = delete;
  room& operator=(const room&) = delete;

  /// Whether it would fit beside this change's other copies, were all else removed.
  bool can_hold(std::uint64_t bytes) const {
    return held_ + bytes <= store_.keeping.limits.max_bytes;
  }
  /// A hard link counts against the store's bound, but takes nothing from the disk.
  bool take(std::uint64_t bytes, claim right, bool fills_disk = true);

  /// Gives back what is only reserved, and counts what was taken `at_the_end`.
  void close(store::usage& used);
  /// After that. It brings the store within its bounds.
  void settle(store::usage& used) const;

 private:
  struct refusal {
    std::uint64_t bytes = 0;
    steady_clock::time_point holds_until;
  };

  bool reserve(std::uint64_t bytes, claim right, bool fills_disk);
  bool fits(store::usage& used, std::uint64_t bytes, claim right) const;

  const store& store_;
  const std::string id_;
  std::uint64_t reserved_ = 0;
  std::uint64_t uncounted_ = 0;
  std::uint64_t held_ = 0;                  // What nothing of ours could be removed for.
  std::array<refusal, 3> last_refusals_{};  // By `claim`.
};

}  // namespace bulkhead::changes

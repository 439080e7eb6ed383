#pragma once

#include <memory>

#include "changes/store/copies.hpp"

namespace bulkhead::changes {

/// A change that is being written. Its journal is locked meanwhile, so one that has neither that
/// lock nor a summary was cut short. Errors throw `std::system_error`.
class open_change {
 public:
  open_change(const store& kept, heading head);
  /// One that was cut short. Null if someone else has it.
  static std::unique_ptr<open_change> take_over(const store& kept, const std::string& id);

  const std::string id;
  copies& contents() { return copies_; }

  /// Gives its number.
  std::size_t add(const step& taken);
  void write(const os::record& fields);
  std::uint64_t journal_bytes() const { return journal_bytes_; }
  journal read() const;

  /// See `longest_silence`.
  void show_life() const;
  /// Makes what it has so far survive a power cut.
  void sync();
  /// Ends it. If it comes to nothing, then nothing of it stays.
  void seal();
  void discard();

 private:
  open_change(const store& kept, std::string id, os::descriptor steps);
  void keep_last_version(const effect& made);

  const store& store_;
  room room_;
  copies copies_;
  os::descriptor journal_;
  std::uint64_t journal_bytes_ = 0;
  std::size_t steps_ = 0;
  bool has_synced_name_ = false;
};

}  // namespace bulkhead::changes

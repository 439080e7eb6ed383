#pragma once

#include <memory>

#include "base/secret_mask.hpp"
#include "changes/store/copies.hpp"

namespace bulkhead::changes {

/// A change that is being written. Its journal is locked meanwhile, so one that has neither that
/// lock nor a summary was cut short. Errors throw `std::system_error`.
class open_change {
 public:
  open_change(const store& kept, heading head, os::secret_mask secrets = {});
  /// One that was cut short. Null if someone else has it.
  static std::unique_ptr<open_change> take_over(const store& kept, const std::string& id);

  const std::string id;
  copies& contents() { return copies_; }

  /// What the change has left in a text file, for diffs and merges. Unlike what was there before,
  /// it is not worth storing a secret for.
  void keep_for_diff(const os::descriptor& file, file_state& state, std::string_view bytes,
                     bool is_output);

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
  std::optional<os::secret_mask> secrets_;  // Unknown for one that was taken over.
  room room_;
  copies copies_;
  os::descriptor journal_;
  std::uint64_t journal_bytes_ = 0;
  std::size_t steps_ = 0;
  bool has_synced_name_ = false;
};

}  // namespace bulkhead::changes

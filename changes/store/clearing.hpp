#pragma once

/// What goes when the store is full, the disk nearly so, or time has passed.

#include "changes/store/store.hpp"

namespace bulkhead::changes {

/// Each method removes the oldest first, until there is enough.
class clearing {
 public:
  clearing(const store& kept, store::usage& used, std::function<bool()> is_enough);

  enum class output { built, all };  // The rest is ignored by git, but may be the user's data.

  /// The changes stay, and say what can no longer be undone.
  void remove_output_copies(output which, const std::string& spared = {});
  void remove_all_copies();

  void remove_changes_of_output(output which);
  void remove_changes();
  void remove_changes_before(std::int64_t time_ns);

 private:
  void each_change(const std::function<void(const listed_change&)>& clear) const;
  bool holds_only(output which, const std::string& id) const;
  void strip(const std::string& id, bool only_output);
  void remove(const listed_change& change);

  const store& store_;
  store::usage& used_;
  std::function<bool()> is_enough_;
  std::vector<listed_change> changes_;
  std::string undoing_;
};

/// If the disk is low, removes copies until it is not: build output first, then the oldest.
void give_way(const store& kept, store::usage& used);
void give_way(const store& kept);

/// Removes the changes that are past the store's retention time.
void remove_expired(const store& kept);
/// The same at most once an hour.
void remove_expired_if_due(const store& kept);

/// These go through the stores of all workspaces in that folder, since one may never see a server
/// again. They pass over a store that is busy, and never throw.
void give_way_everywhere(const std::string& folder, std::uint64_t jobs_free_bytes);
void remove_expired_everywhere(const std::string& folder);

}  // namespace bulkhead::changes

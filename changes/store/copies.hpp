#pragma once

#include <set>
#include <string>

#include "changes/store/room.hpp"

namespace bulkhead::changes {

struct keep_order {
  claim right = claim::on_oldest;
  bool is_output = false;
  bool is_leaving = false;  // The file is about to lose its name, so it can serve as its own copy.
  bool is_for_rollback = false;  // It is kept even if the store cannot hold it, until the end.
};

/// The contents that one change keeps.
class copies {
 public:
  copies(const store& kept, std::string id, room& share);

  /// `state` has been described, which gave `bytes`, and gets the name of the copy. There is none
  /// if there is no room. If the file itself was taken, this gives the name to pass to `confirm`.
  std::string keep(const os::descriptor& file, file_state& state, std::string_view bytes,
                   keep_order order);
  /// A file that has stayed where it was is no copy.
  void confirm(const std::string& name, bool has_left);

  /// Takes another change's copy of that state as ours too, at no cost.
  void share(const std::string& path, file_state& state, bool is_output);

  bool is_surplus(std::string_view name) const { return surplus_.contains(name); }

  /// Build output, and what only a diff needs, may be lost in a power cut.
  void sync();

 private:
  bool find_equal(const os::descriptor& file, file_state& state, const std::string& prefix) const;
  bool link_from_pool(const file_state& state, const std::string& prefix) const;
  void take_back(const std::string& name, std::uint64_t cost) const;
  bool link_as(const os::descriptor& file, const std::string& name) const;
  bool has_copy(const std::string& content) const;
  void write(const os::descriptor& file, const file_state& state, std::string_view bytes,
             const std::string& own) const;

  const store& store_;
  const std::string id_;
  room& room_;
  os::descriptor own_;  // The two folders.
  os::descriptor pool_;
  std::set<std::string> unsynced_;
  std::set<std::string, std::less<>> surplus_;
  bool has_ignored_ = false;
};

/// Syncing each of more files than this takes longer than syncing their file system.
inline constexpr std::size_t max_single_syncs = 200;

}  // namespace bulkhead::changes

#pragma once

/// The files that one command writes. What it left in each is noted as soon as it closes it, since
/// from then on someone else may change it.

#include <map>
#include <set>
#include <unordered_map>

#include "changes/recording/closings.hpp"
#include "changes/store/open_change.hpp"

namespace bulkhead::changes {

class written_files {
 public:
  /// A step that has no outcome yet.
  struct writing {
    std::size_t step = 0;
    std::string path;
    file_state before;
    bool is_output = false;
  };

  /// Without `watcher`, each file is taken for closed once it has been written.
  written_files(const store& kept, open_change& change, closings* watcher)
      : store_(kept), change_(change), watcher_(watcher) {}

  /// What the command itself left there, if that is what it still holds. It needs no copy.
  const file_state* own_version(const file_state& found) const;
  bool is_only_appended_to(const file_state& found) const;
  bool has_appends() const { return appends_ > 0; }
  bool has_open_files() const { return !open_.empty(); }

  void add(writing begun, const found_entry& found, bool is_open);
  /// If it has a step that can take more writing, and then goes on with that.
  bool reopen(const found_entry& found, bool appends);
  /// After `reopen`, once the file has been opened or has failed to be.
  void watch_again(const found_entry& found, bool is_open);
  /// Ends its step, before another begins.
  void conclude(const found_entry& found);
  void forget(const file_state& removed) { own_.erase(removed.inode); }
  void follow_move(const std::string& from, const std::string& to, const file_state& moved);

  std::optional<steady_clock::time_point> next_look() const;
  void catch_up(const std::vector<int>& closed);
  void conclude_all();

 private:
  struct open_file : writing {
    steady_clock::time_point rests_until;  // Before this it is not read, even if it is closed.
    std::optional<file_state> closed_as;
    int watch = -1;
    int closings_due = 1;  // One more than we have opened it is someone else's.
  };
  struct own_file {
    file_state state;
    int steps = 0;
  };
  using place = std::unordered_map<std::uint64_t, open_file>::iterator;

  void watch(place file, const found_entry& found);
  void look(place file, bool has_just_closed);
  void conclude(place file, const found_entry& found, os::descriptor contents = {});
  file_state outcome_of(const writing& begun, const found_entry& found, os::descriptor contents);
  bool may_keep_for_diff(std::uint64_t bytes);

  const store& store_;
  open_change& change_;
  closings* watcher_;
  // These are by inode, or give one.
  std::unordered_map<std::uint64_t, open_file> open_;
  std::unordered_map<std::uint64_t, own_file> own_;
  std::unordered_map<int, std::uint64_t> watched_;
  std::set<std::pair<steady_clock::time_point, std::uint64_t>> looks_;
  std::size_t appends_ = 0;
  steady_clock::time_point began_at_ = steady_clock::now();
  std::uint64_t bytes_for_diffs_ = 0;
};

}  // namespace bulkhead::changes

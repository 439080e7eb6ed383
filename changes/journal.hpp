#pragma once

/// A change's steps, in the order in which they were taken. Each is written down before it takes
/// effect, and what came of it afterwards. docs/storage.md has the format.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/record.hpp"
#include "changes/tree.hpp"

namespace bulkhead::changes {

struct heading {
  std::string id;
  std::string source;   // "command", or a tool's name.
  std::string subject;  // The start of the command, without secrets; or what was undone.
  std::int64_t started_ns = 0;
  std::vector<std::string> roots;
  std::vector<std::string> repositories;
  change_limits limits;
};

inline constexpr std::string_view command_source = "command";
inline constexpr std::string_view undo_source = "fs_undo";

/// A command's change has the same token as its job, so nobody need be told it.
std::string change_id_for(std::string_view job_id);
std::string job_id_for(std::string_view change_id);
std::string new_change_id();
bool is_change_id(std::string_view text);

struct step {
  std::string path;
  file_state before;
  std::optional<file_state> after;  // Empty until it is known.
  std::string from;                 // If not empty, `moved` was to come from there.
  file_state moved;
  std::int64_t at_ns = 0;
  bool is_output = false;

  bool is_move() const { return !from.empty(); }
  bool has_moved() const { return after && after->exists() && after->inode == moved.inode; }
};

/// While a step has no outcome, its writer renews the journal's time at least this often. What
/// happens to a file later than that is therefore someone else's work.
inline constexpr std::chrono::seconds longest_silence{35};

struct journal {
  heading head;
  std::vector<step> steps;
  std::set<std::string, std::less<>> ignored;  // Folders and files, which are only summed up.
  std::vector<std::string> gaps;               // The first paths whose steps are missing.
  bool is_attaching = false;                   // An undo has reached its second half.
  std::size_t bytes = 0;                       // Up to the first record that is not whole.
  std::int64_t written_ns = 0;

  /// Empty if there is none, or it has no heading yet.
  static std::optional<journal> in_file(const std::string& path);

  /// Takes what is there now for the outcome of each step that has none. Gives their numbers.
  std::vector<std::size_t> complete_from(const tree& files);
};

std::optional<heading> heading_in(const std::string& journal_path);

os::record to_record(const heading& head);
os::record to_record(const step& taken);
os::record outcome_record(std::size_t number, const file_state& after);
os::record ignored_record(std::string_view path);
os::record gap_record(std::string_view path);
os::record half_record(bool is_attaching);

/// The state of a file that `before` was, with its contents described. `bytes` gets what
/// `describe` gives.
file_state state_after(const file_state& before, const found_entry& found,
                       const os::descriptor& file, std::string* bytes = nullptr);

}  // namespace bulkhead::changes

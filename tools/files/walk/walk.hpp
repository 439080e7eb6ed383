#pragma once

#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <stop_token>

#include "tools/files/disk/listing.hpp"
#include "tools/files/disk/roots.hpp"
#include "tools/files/walk/skip_rules.hpp"

namespace bulkhead::files {

struct entry {
  std::string path;  // Below the root.
  os::entry_type type;
  std::size_t depth = 0;               // 1 for what is in the starting folder.
  std::optional<skip_reason> skipped;  // If so, a folder is not entered.
  bool fits_glob = true;               // Nor is one in which nothing could.
};

/// What one page passed over.
struct skip_tally {
  std::array<std::size_t, skip_reason_names.size()> counts{};
  std::vector<std::string> folders;  // The first few, below the root.

  void add(const entry& skipped);
};

struct walk_options {
  std::vector<std::string> heavy_folders;
  bool include_ignored = false;  // Heavy folders too.
  git_reach git;
  file_glob glob{""};
  std::size_t max_depth = std::numeric_limits<std::size_t>::max();
  std::size_t listed_at_once = 524'288;  // A larger folder is listed again for each such part.
};

/// Goes through a tree depth first, in the order of names. Links are not followed. Since the order
/// is that of the paths, a path is all it takes to go on from where an earlier walk stopped.
class walk {
 public:
  /// Starts at the first entry that is not before `from`. If `start` is a file, that is the one
  /// entry.
  walk(const os::rooted_path& start, walk_options options, std::string from, std::stop_token stop);

  std::optional<entry> next();

 private:
  struct level {
    std::string folder;
    skip_rules::scope scope;
    std::shared_ptr<const os::listing> listed;
    std::size_t taken = 0;
  };

  /// Decides whether it is skipped, and enters it if it is a folder to be walked.
  void visit(entry& found, const skip_rules::scope& within);
  bool is_asked_for(file_glob::path path, bool is_folder, bool is_heavy) const;
  /// Whether an earlier walk gave it, and this one only goes through it.
  bool was_given(const entry& found) const;
  void list(level& into, std::string_view from) const;
  void enter(const std::string& folder, skip_rules::scope outer);

  const os::root& root_;
  std::string start_;
  walk_options options_;
  skip_rules rules_;
  std::string from_;
  std::stop_token stop_;
  std::vector<level> levels_;
  std::optional<entry> lone_file_;
};

}  // namespace bulkhead::files

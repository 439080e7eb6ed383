#pragma once

/// How a change is told.

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "changes/effect.hpp"

namespace bulkhead::changes {

enum class change_kind : std::uint8_t { created, modified, deleted };
inline constexpr std::array kind_names{"created", "modified", "deleted"};

/// By `change_kind`. A folder counts only if nothing in it does.
using file_counts = std::array<std::uint64_t, kind_names.size()>;

/// What undoing something relies on, from the least to worry about to the most.
enum class reliance : std::uint8_t { nothing, own_copy, output_copy, missing_copy };

/// One path, or all that is ignored in one folder.
struct row {
  std::string path;
  change_kind kind = change_kind::modified;
  bool is_folder = false;
  bool is_ignored = false;
  std::uint64_t files = 0;  // How many it sums up. 0 for a single path.
  std::string from;         // Where a created one was moved from.
  std::string to;           // Where a deleted one was moved to.

  // Not stored.
  std::set<reliance> relies_on;
  std::vector<const effect*> effects;  // Of a single path.
};

struct listing {
  std::vector<row> rows;  // The user's own files first.
  file_counts counts{};
};

/// Of what lies within `folder`, if that is given. Nothing is summed up that holds it.
listing list_effects(const std::vector<effect>& effects,
                     const std::set<std::string, std::less<>>& ignored,
                     const std::function<reliance(const effect&)>& reliance_of,
                     const std::string& folder = {});

/// The first of some paths. That of a folder ends in a slash.
struct some_paths {
  std::vector<std::string> first;
  std::uint64_t count = 0;

  void add(const std::string& path);
  void take_from(some_paths& others);
};

/// All that a list or a tool's result says of a change, so that those read no journal.
struct summary {
  file_counts counts{};
  std::vector<row> first_rows;
  std::uint64_t rows = 0;
  some_paths not_kept;
  some_paths in_output_copies;  // These two become `not_kept` when those copies go.
  some_paths in_own_copies;
  bool has_gaps = false;  // Steps are missing, so the counts are too low.
  bool is_only_output = false;

  static summary of(const listing& listed, const std::vector<std::string>& gaps);
  /// Empty if there is none, or it is damaged.
  static std::optional<summary> in_file(const std::string& path);
  std::string encode() const;

  bool is_undoable() const { return not_kept.count == 0; }
};

}  // namespace bulkhead::changes

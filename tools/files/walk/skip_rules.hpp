#pragma once

#include <array>
#include <memory>
#include <optional>

#include "tools/files/walk/file_glob.hpp"
#include "tools/files/walk/git_repository.hpp"

namespace bulkhead::files {

enum class skip_reason { ignored, heavy, binary, link, special, unreadable };
inline constexpr std::array skip_reason_names{"ignored", "heavy",   "binary",
                                              "link",    "special", "unreadable"};

inline std::string_view name_of(skip_reason reason) {
  return skip_reason_names.at(static_cast<std::size_t>(reason));
}

/// Decides what a walk passes over: what git ignores, and heavy folders, unless git tracks them.
/// Its paths are below the root.
class skip_rules {
 public:
  /// The ignore files that bear on a folder, innermost first.
  struct rule_chain {
    std::string folder;  // Absolute, as it may be above the root.
    ignore_rules rules;
    std::shared_ptr<const rule_chain> outer;
  };

  /// What holds inside one folder.
  struct scope {
    std::shared_ptr<const git_repository> repository;
    std::shared_ptr<const rule_chain> rules;
    bool is_ignored = false;  // It is entered only for what is tracked.
    bool is_exempt = false;   // The caller named a skipped folder, so wants what is in it.

    scope exempted() const { return {.repository = repository, .is_exempt = true}; }
  };

  /// What speaks against an entry. Either holds only if it is not tracked.
  struct decision {
    bool is_heavy = false;
    bool is_ignored = false;
  };

  skip_rules(const os::root& root, std::vector<std::string> heavy_folders, git_reach git,
             std::stop_token stop)
      : root_(root), heavy_folders_(std::move(heavy_folders)), git_(git), stop_(std::move(stop)) {}

  /// What a walk that starts at this folder inherits.
  scope above(const std::string& start);
  scope inside(const std::string& folder, scope outer, bool has_git, bool has_gitignore) const;
  decision judge(const std::string& path, bool is_folder, const scope& within) const;
  /// May read the repository's index, which can be large.
  bool is_tracked(const std::string& path, const scope& within);

 private:
  struct kept_index {
    std::weak_ptr<const git_repository> repository;  // It expires when the walk leaves it.
    git_index index;
  };

  scope above_root() const;
  const git_index& index_of(const std::shared_ptr<const git_repository>& repository);

  const os::root& root_;
  std::vector<std::string> heavy_folders_;
  git_reach git_;
  std::stop_token stop_;
  /// Each is read when first needed. All but the last together fit `git_index::max_bytes`.
  std::vector<kept_index> indexes_;
};

}  // namespace bulkhead::files

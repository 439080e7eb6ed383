#pragma once

#include <array>
#include <memory>
#include <optional>

#include "tools/files/git_repository.hpp"
#include "tools/files/path_pattern.hpp"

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

  struct verdict {
    std::optional<skip_reason> skipped;
    bool is_ignored = false;  // By the rules, though it may be tracked.
  };

  skip_rules(const os::root& root, std::vector<std::string> heavy_folders, git_reach git)
      : root_(root), heavy_folders_(std::move(heavy_folders)), git_(git) {}

  /// What a walk that starts at this folder inherits.
  scope above(const std::string& start);
  scope inside(const std::string& folder, scope outer, bool has_git, bool has_gitignore) const;
  verdict judge(const std::string& path, bool is_folder, const scope& within);

 private:
  scope above_root() const;
  bool is_tracked(const std::string& absolute, const scope& within);

  const os::root& root_;
  std::vector<std::string> heavy_folders_;
  git_reach git_;
  /// Read when first needed. Only one is kept, however deep repositories are nested.
  std::optional<git_index> index_;
  std::shared_ptr<const git_repository> indexed_;
};

}  // namespace bulkhead::files

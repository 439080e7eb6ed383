#pragma once

/// What a walk needs of git's own files. Git is never run, and a repository is not trusted.

#include <optional>
#include <stop_token>
#include <string>

#include "tools/files/disk/roots.hpp"
#include "tools/files/walk/git_config.hpp"
#include "tools/files/walk/git_index.hpp"

namespace bulkhead::files {

/// Where git's files may be read.
struct git_reach {
  const os::roots* roots = nullptr;
  /// The caller works for the user that we run as, and is no tenant of a host. Then that user's
  /// settings count, and so does the repository that a root belongs to, wherever it is kept.
  bool is_own_user = false;
};

/// One work tree. All paths are absolute. What is out of reach or unreadable counts as empty.
class git_repository {
 public:
  /// `top` holds a `.git`, and is in a root.
  git_repository(std::string top, git_reach reach) : git_repository(std::move(top), reach, false) {}
  /// The one whose top is above this root.
  static std::optional<git_repository> around(std::string_view root, git_reach reach);

  const std::string& top() const { return top_; }
  bool ignores_case() const { return ignores_case_; }
  /// The rules that hold from the top, weakest first: `core.excludesFile`, then `info/exclude`.
  std::string excludes() const;
  std::string gitignore_in(const std::string& folder) const;
  /// Reads no more once `stop` is set.
  git_index index(const std::stop_token& stop) const;

 private:
  git_repository(std::string top, git_reach reach, bool is_above_root);

  void follow(const std::string& pointer);
  std::string read(const std::string& path, std::size_t max_bytes) const;
  std::string read_in_roots(const std::string& path, std::size_t max_bytes) const;

  std::string top_;
  git_reach reach_;
  bool may_leave_roots_;
  std::string own_folder_;     // It has the index.
  std::string common_folder_;  // Another, for a linked work tree.
  git_facts facts_;
  git_config config_;
  bool ignores_case_ = false;
};

inline constexpr std::size_t max_ignore_file_bytes = std::size_t{1} << 20;

}  // namespace bulkhead::files

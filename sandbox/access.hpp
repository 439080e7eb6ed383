#pragma once

/// Which paths a sandbox reaches, and how.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/confinement.hpp"

namespace bulkhead::os {

enum class access_level {
  none,
  hidden,  // As `none`, inside something that is reached.
  read,
  device,   // It can be opened for writing, and not changed.
  shared,   // A folder of the whole machine's. Only what the command has made there is its own.
  write,    // The user's files.
  scratch,  // The sandbox's own files.
};

struct access_rule {
  std::string path;
  access_level level;
  bool is_granted = false;  // By the user, in so many words.
  std::string source;       // Where it really is, if that is elsewhere.
  bool is_kept = false;     // Nothing in it can be removed, but for git's locks.
};

/// The rule with the longest path decides. All paths are absolute and free of links.
class access_map {
 public:
  /// With the roots, the grants and what is hidden. Nothing on the disk is looked at.
  explicit access_map(const confinement& cell);

  /// Of two for one path, the first stands.
  void add(access_rule rule);
  void add(std::string path, access_level level) { add({std::move(path), level}); }

  const access_rule& rule_for(std::string_view path) const;
  access_level at(std::string_view path) const { return rule_for(path).level; }
  bool shows(std::string_view path) const { return at(path) >= access_level::read; }
  bool is_writable(std::string_view path) const { return at(path) >= access_level::write; }

  const std::string& home() const { return home_; }
  /// Outer ones first.
  const std::vector<access_rule>& rules() const { return rules_; }

  /// Whether the machine's own folder of that name is in the sandbox, whatever is hidden in it.
  bool lies_in_shown_folder(std::string_view path) const;
  /// Whether such a folder, within `folder`, holds something hidden.
  bool hides_within(std::string_view folder) const;
  /// Whether moving, replacing or removing this would shift what a rule is about.
  bool is_pinned(std::string_view path) const;

  /// Free of links. Empty if there is no such file, or a command could have laid one of its links.
  std::optional<std::string> trusted_path(const std::string& path) const;

  /// Where the user's own git settings keep the hooks within every work tree.
  std::vector<std::string> users_hook_places;

 private:
  const access_rule* longest_rule_for(std::string_view path) const;

  std::string home_;
  std::vector<access_rule> rules_;
};

/// Only a grant at or below it counts. One for the folder around it was given for other files.
void hide_secret(access_map& access, const confinement& cell, const std::string& secret);

/// Hides what lies in a root and yet is the user's own: what their dotfiles link to, and git's
/// passwords.
void hide_users_secrets(access_map& access, const confinement& cell);

/// The same, and makes read-only the folders of their PATH, and the hooks and includes of their git
/// settings.
void protect_users_files(access_map& access, const confinement& cell);

}  // namespace bulkhead::os

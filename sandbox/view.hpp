#pragma once

/// What one sandbox shows of the machine. Either kind of walls is built from it.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sandbox/access.hpp"
#include "sandbox/network/address.hpp"

namespace bulkhead::os {

class view {
 public:
  /// Throws `std::runtime_error`, with the remedy, if a root is missing.
  view(const confinement& cell, sandbox_kind kind);

  /// Whether all that it was made from is as it was.
  bool is_current() const;

  /// Read-only, if it exists. Where links lead to it, it has both names.
  void show(const std::string& path);
  /// It is no longer current once that entry has been replaced or, for the second, changed.
  void depend_on(const std::string& path) {
    sources_.push_back({path, false, state_of(path, false)});
  }
  void depend_on_contents(const std::string& path) {
    sources_.push_back({path, true, state_of(path, true)});
  }

  /// Neither kind of walls can hide something inside a folder that is shown, or give a stand-in.
  bool has_reads_checked() const { return needs_stand_ins || access.hides_within("/"); }
  /// The private home is elsewhere than $HOME, so variables tell programs where it is.
  bool is_home_apart() const { return private_home != home; }

  const sandbox_kind kind;
  access_map access;
  std::vector<path_alias> links;
  std::vector<std::string> repositories;  // The roots' git folders that lie outside them.
  std::map<std::string, std::string> made_up_files;    // In place of the machine's, by path.
  std::map<std::string, std::string> settings_copies;  // By path within the private home.
  std::map<std::string, std::string> stand_ins;  // What is read in place of a file with a token.
  bool needs_stand_ins = false;  // Or they are given only if reads are checked anyway.
  std::map<std::string, std::string> variables;  // For commands that do not set them.
  const std::string home;
  std::string private_home;  // As commands name these two.
  std::string tmp;
  const ip_address resolver;  // Its gate's own, on the loopback that the workspace shares.
  network_access network;     // With the proxy and the authorities that the user's files name.
  bool has_share;             // What it writes in its roots counts against a limit.

 private:
  using entry_state = std::vector<std::int64_t>;
  struct source {
    std::string path;
    bool has_contents;
    entry_state state;
  };

  static entry_state state_of(const std::string& path, bool with_contents);
  void add_scratch(const confinement& cell);

  std::vector<source> sources_;
};

/// As a shell would expand it.
std::vector<std::string> paths_matching(const std::string& pattern);

/// Whether every sandbox would show this path, as part of a system folder.
bool is_below_system_folder(std::string_view path);
/// The same, or it is such a folder.
bool is_system_folder(std::string_view path);

/// The toolchain that this folder of programs belongs to, or else the folder itself.
std::string installation_with(const std::string& folder, const std::string& home);
/// The user's toolchains and version managers, as far as they are shown.
std::set<std::string> installations_in(const access_map& access, const confinement& cell);

struct hidden_tokens {
  std::map<std::string, std::string> stand_ins;
  std::vector<std::string> sources;  // All that was looked at, there or not.
};
/// Hides each settings file within those that holds a token.
hidden_tokens hide_toolchain_tokens(access_map& access, const confinement& cell);

// The parts of a view, each in the file of its name.
void add_system_files(view& shown, const confinement& cell);
void add_toolchains(view& shown, const confinement& cell);
void add_user_settings(view& shown);
void add_network_settings(view& shown, const confinement& cell);
void add_own_repository(view& shown, const confinement& cell, const std::string& root);

}  // namespace bulkhead::os
